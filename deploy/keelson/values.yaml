# What this release runs: manager or agent.
role: manager

image:
  repository: keelson
  # Empty is the chart's appVersion.
  tag: ""
  pullPolicy: IfNotPresent
  pullSecrets: []

hub:
  # A Secret in the release's namespace with the hub's kubeconfig. An agent needs one. Without one, a manager's hub is
  # the cluster that it runs in.
  secretName: ""
  secretKey: kubeconfig

manager:
  # The hub's namespace for Leases and the webhook's certificate. Empty is the release's namespace.
  systemNamespace: ""
  duplicatedStatus: slowest
  # How many objects may leave a cluster at once without `keelson withdraw --approve`. 0 sets no limit.
  maxWithdrawals: 0
  # Approves `keelson register`, which takes the rights to sign certificates and to write roles.
  registration: false
  admission:
    enabled: true
    # As for --enabled-admission. Empty is all of them.
    webhooks: []
    # A kubernetes.io/tls Secret to serve with. Without one, the manager makes a certificate and renews it.
    certSecretName: ""
    # The output of `keelson manifests admission`, for a hub that is this cluster. The release then owns it.
    configurations: ""
  # The cluster proxy, the agents' tunnels and search. The manager then may impersonate the hub's users.
  api:
    # Unset is on for a release that `helm install` puts in the hub itself, and stays as it was in an upgrade.
    enabled: null
    # Also serves metrics.k8s.io and custom metrics from the members, in a hub that has no metrics-server of its own.
    metrics: false
    # The users who may reach every member. Others need a ClusterRoleBinding that grants clusters/proxy.
    admins: []
  # The web view, behind the Service NAME-ui. Each user signs in with their own token for the hub.
  ui:
    enabled: false
    # A kubernetes.io/tls Secret to serve with. Without one it is plain HTTP, for an Ingress that ends TLS.
    certSecretName: ""
  clusterProfiles:
    # The hub's namespaces in which each Cluster is published as a ClusterProfile.
    namespaces: []
    # The hub's address, as the profiles' consumers reach it. Empty is the manager's own.
    hubURL: ""

agent:
  clusterName: ""
  provider: ""
  region: ""
  zones: []
  # What the hub's users may do in this member: full, read-only or "off". The agent then may impersonate users here.
  tunnel: "off"

# Further flags. They come last, so they override the chart's.
extraArgs: []
extraEnv: []

rbac:
  create: true
  # The kinds that may be propagated. A manager may read and update them, and an agent may also create and delete them.
  kinds:
    - apiGroups: [""]
      resources: [configmaps, persistentvolumeclaims, secrets, serviceaccounts, services]
    - apiGroups: [apps]
      resources: [daemonsets, deployments, statefulsets]
    - apiGroups: [batch]
      resources: [cronjobs, jobs]
    - apiGroups: [networking.k8s.io]
      resources: [ingresses]
  # Whether a manager may write the Services and EndpointSlices that ServiceImports need. Add those two kinds, ServiceExports
  # and ServiceImports to `kinds` as well.
  serviceImports: false

replicas: 2
disruptionBudget:
  enabled: true
  maxUnavailable: 1

resources:
  requests:
    cpu: 100m
    memory: 128Mi
podAnnotations: {}
podLabels: {}
priorityClassName: ""
nodeSelector: {}
tolerations: []
affinity: {}

# Both need the Prometheus operator's CRDs.
serviceMonitor:
  enabled: false
  interval: 30s
  labels: {}
alerts:
  enabled: false
  labels: {}
# A ConfigMap with the Grafana dashboard, and the label grafana_dashboard by which Grafana's sidecar finds it.
dashboard:
  enabled: false
  labels: {}
