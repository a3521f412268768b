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

agent:
  clusterName: ""
  provider: ""
  region: ""
  zones: []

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
