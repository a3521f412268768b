---
apiVersion: v1
kind: Namespace
metadata:
  creationTimestamp: "2026-12-26T12:46:37Z"
  labels:
    karmada.io/system: "true"
    kubernetes.io/metadata.name: karmada-cluster
  managedFields: [{"apiVersion":"v1","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:labels":{".":{},"f:karmada.io/system":{},"f:kubernetes.io/metadata.name":{}}}},"manager":"keelson","operation":"Update","time":"2026-12-26T12:46:37Z"}]
  name: karmada-cluster
  resourceVersion: "2123"
  uid: f48227b6-709d-4cee-b2ff-403a13cbfeaf
spec:
  finalizers:
  - kubernetes
status:
  phase: Active
---
apiVersion: v1
data:
  ca.crt: ""
  namespace: ""
  token: ""
kind: Secret
metadata:
  annotations:
    kubernetes.io/service-account.name: karmada-impersonator
    kubernetes.io/service-account.uid: 75de3efe-5456-4187-9803-fafb070800bd
  creationTimestamp: "2026-12-26T12:46:37Z"
  labels:
    karmada.io/system: "true"
  managedFields: [{"apiVersion":"v1","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:annotations":{".":{},"f:kubernetes.io/service-account.name":{}},"f:labels":{".":{},"f:karmada.io/system":{}}},"f:type":{}},"manager":"keelson","operation":"Update","time":"2026-12-26T12:46:37Z"},{"apiVersion":"v1","fieldsType":"FieldsV1","fieldsV1":{"f:data":{".":{},"f:ca.crt":{},"f:namespace":{},"f:token":{}},"f:metadata":{"f:annotations":{"f:kubernetes.io/service-account.uid":{}}}},"manager":"kube-controller-manager","operation":"Update","time":"2026-12-26T12:46:37Z"}]
  name: karmada-impersonator
  namespace: karmada-cluster
  resourceVersion: "2214"
  uid: 67dec86a-e314-4e40-8b26-c1e693c9db53
type: kubernetes.io/service-account-token
---
apiVersion: v1
data:
  ca.crt: ""
  namespace: ""
  token: ""
kind: Secret
metadata:
  annotations:
    kubernetes.io/service-account.name: karmada-member2
    kubernetes.io/service-account.uid: 88c19509-56c3-4f0d-ac46-c102d31c88d2
  creationTimestamp: "2026-12-26T12:46:37Z"
  labels:
    karmada.io/system: "true"
  managedFields: [{"apiVersion":"v1","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:annotations":{".":{},"f:kubernetes.io/service-account.name":{}},"f:labels":{".":{},"f:karmada.io/system":{}}},"f:type":{}},"manager":"keelson","operation":"Update","time":"2026-12-26T12:46:37Z"},{"apiVersion":"v1","fieldsType":"FieldsV1","fieldsV1":{"f:data":{".":{},"f:ca.crt":{},"f:namespace":{},"f:token":{}},"f:metadata":{"f:annotations":{"f:kubernetes.io/service-account.uid":{}}}},"manager":"kube-controller-manager","operation":"Update","time":"2026-12-26T12:46:37Z"}]
  name: karmada-member2
  namespace: karmada-cluster
  resourceVersion: "2128"
  uid: b639ec8f-aa38-43ce-9ab1-60dd6c0c232b
type: kubernetes.io/service-account-token
---
apiVersion: v1
kind: ServiceAccount
metadata:
  creationTimestamp: "2026-12-26T12:46:37Z"
  labels:
    karmada.io/system: "true"
  managedFields: [{"apiVersion":"v1","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:labels":{".":{},"f:karmada.io/system":{}}}},"manager":"keelson","operation":"Update","time":"2026-12-26T12:46:37Z"}]
  name: karmada-impersonator
  namespace: karmada-cluster
  resourceVersion: "2202"
  uid: 75de3efe-5456-4187-9803-fafb070800bd
---
apiVersion: v1
kind: ServiceAccount
metadata:
  creationTimestamp: "2026-12-26T12:46:37Z"
  labels:
    karmada.io/system: "true"
  managedFields: [{"apiVersion":"v1","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:labels":{".":{},"f:karmada.io/system":{}}}},"manager":"keelson","operation":"Update","time":"2026-12-26T12:46:37Z"}]
  name: karmada-member2
  namespace: karmada-cluster
  resourceVersion: "2124"
  uid: 88c19509-56c3-4f0d-ac46-c102d31c88d2
---
apiVersion: v1
kind: Namespace
metadata:
  creationTimestamp: "2026-12-26T12:46:37Z"
  labels:
    karmada.io/system: "true"
    kubernetes.io/metadata.name: karmada-system
  managedFields: [{"apiVersion":"v1","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:labels":{".":{},"f:karmada.io/system":{},"f:kubernetes.io/metadata.name":{}}}},"manager":"keelson","operation":"Update","time":"2026-12-26T12:46:37Z"}]
  name: karmada-system
  resourceVersion: "2116"
  uid: 5e730f66-83a7-46ab-a6a4-39d7f17e8e6c
spec:
  finalizers:
  - kubernetes
status:
  phase: Active
---
apiVersion: v1
data:
  karmada-kubeconfig: ""
kind: Secret
metadata:
  creationTimestamp: "2026-12-26T12:46:37Z"
  labels:
    karmada.io/system: "true"
  managedFields: [{"apiVersion":"v1","fieldsType":"FieldsV1","fieldsV1":{"f:data":{".":{},"f:karmada-kubeconfig":{}},"f:metadata":{"f:labels":{".":{},"f:karmada.io/system":{}}},"f:type":{}},"manager":"keelson","operation":"Update","time":"2026-12-26T12:46:37Z"}]
  name: karmada-kubeconfig
  namespace: karmada-system
  resourceVersion: "2117"
  uid: 6f2134f5-1e3e-4958-bcf9-794b9b7dd8a2
type: Opaque
---
apiVersion: v1
kind: ServiceAccount
metadata:
  creationTimestamp: "2026-12-26T12:46:37Z"
  labels:
    karmada.io/system: "true"
  managedFields: [{"apiVersion":"v1","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:labels":{".":{},"f:karmada.io/system":{}}}},"manager":"keelson","operation":"Update","time":"2026-12-26T12:46:37Z"}]
  name: karmada-agent-sa
  namespace: karmada-system
  resourceVersion: "2118"
  uid: fc0d1989-48fb-49a6-8670-ef06fc5f7492
---
apiVersion: v1
kind: Namespace
metadata:
  creationTimestamp: "2026-12-26T12:46:29Z"
  labels:
    kubernetes.io/metadata.name: kube-system
  managedFields: [{"apiVersion":"v1","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:labels":{".":{},"f:kubernetes.io/metadata.name":{}}}},"manager":"kube-apiserver","operation":"Update","time":"2026-12-26T12:46:29Z"}]
  name: kube-system
  resourceVersion: "38"
  uid: 8f703296-9cb0-47b4-ab71-37284d7e91c2
spec:
  finalizers:
  - kubernetes
status:
  phase: Active
---
apiVersion: v1
kind: Namespace
metadata:
  annotations:
    resourcetemplate.karmada.io/managed-annotations: >-
      resourcetemplate.karmada.io/managed-annotations,resourcetemplate.karmada.io/managed-labels,resourcetemplate.karmada.io/uid,work.karmada.io/name,work.karmada.io/namespace
    resourcetemplate.karmada.io/managed-labels: karmada.io/managed,kubernetes.io/metadata.name,work.karmada.io/permanent-id
    resourcetemplate.karmada.io/uid: ad2a3d28-22aa-4f74-87b8-2ca0f2e7b906
    work.karmada.io/name: shop-55c4c4674c
    work.karmada.io/namespace: karmada-es-member2
  creationTimestamp: "2026-12-26T12:46:37Z"
  labels:
    karmada.io/managed: "true"
    kubernetes.io/metadata.name: shop
    work.karmada.io/permanent-id: 5adcc9b9-6643-4cf9-961e-a252226ef8f9
  managedFields: [{"apiVersion":"v1","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:annotations":{".":{},"f:resourcetemplate.karmada.io/managed-annotations":{},"f:resourcetemplate.karmada.io/managed-labels":{},"f:resourcetemplate.karmada.io/uid":{},"f:work.karmada.io/name":{},"f:work.karmada.io/namespace":{}},"f:labels":{".":{},"f:karmada.io/managed":{},"f:kubernetes.io/metadata.name":{},"f:work.karmada.io/permanent-id":{}}},"f:spec":{"f:finalizers":{}}},"manager":"keelson","operation":"Update","time":"2026-12-26T12:46:37Z"}]
  name: shop
  resourceVersion: "2135"
  uid: f3e5034a-3ec0-4488-b775-1491cce52fa1
spec:
  finalizers:
  - kubernetes
status:
  phase: Active
---
apiVersion: v1
data:
  edition: "1"
kind: ConfigMap
metadata:
  annotations:
    propagationpolicy.karmada.io/name: held
    propagationpolicy.karmada.io/namespace: shop
    resourcebinding.karmada.io/name: held-configmap
    resourcebinding.karmada.io/namespace: shop
    resourcetemplate.karmada.io/managed-annotations: >-
      propagationpolicy.karmada.io/name,propagationpolicy.karmada.io/namespace,resourcebinding.karmada.io/name,resourcebinding.karmada.io/namespace,resourcetemplate.karmada.io/managed-annotations,resourcetemplate.karmada.io/managed-labels,resourcetemplate.karmada.io/uid,work.karmada.io/conflict-resolution,work.karmada.io/name,work.karmada.io/namespace
    resourcetemplate.karmada.io/managed-labels: >-
      karmada.io/managed,propagationpolicy.karmada.io/permanent-id,resourcebinding.karmada.io/permanent-id,work.karmada.io/permanent-id
    resourcetemplate.karmada.io/uid: 2e69c7d6-54a9-401b-a696-92f6bc788968
    work.karmada.io/conflict-resolution: abort
    work.karmada.io/name: held-5c8f56ff8b
    work.karmada.io/namespace: karmada-es-member2
  creationTimestamp: "2026-12-26T12:46:41Z"
  labels:
    karmada.io/managed: "true"
    propagationpolicy.karmada.io/permanent-id: d483619f-3027-4618-9d78-8720f377c431
    resourcebinding.karmada.io/permanent-id: 2619745b-cdfb-4841-87db-06e725df6c3c
    work.karmada.io/permanent-id: d03bb14c-603a-4a97-a25f-020f84e1fba0
  managedFields: [{"apiVersion":"v1","fieldsType":"FieldsV1","fieldsV1":{"f:data":{".":{},"f:edition":{}},"f:metadata":{"f:annotations":{".":{},"f:propagationpolicy.karmada.io/name":{},"f:propagationpolicy.karmada.io/namespace":{},"f:resourcebinding.karmada.io/name":{},"f:resourcebinding.karmada.io/namespace":{},"f:resourcetemplate.karmada.io/managed-annotations":{},"f:resourcetemplate.karmada.io/managed-labels":{},"f:resourcetemplate.karmada.io/uid":{},"f:work.karmada.io/conflict-resolution":{},"f:work.karmada.io/name":{},"f:work.karmada.io/namespace":{}},"f:labels":{".":{},"f:karmada.io/managed":{},"f:propagationpolicy.karmada.io/permanent-id":{},"f:resourcebinding.karmada.io/permanent-id":{},"f:work.karmada.io/permanent-id":{}}}},"manager":"keelson","operation":"Update","time":"2026-12-26T12:46:41Z"}]
  name: held
  namespace: shop
  resourceVersion: "2357"
  uid: aa3bc092-c226-430f-b220-7b095bbdb149
---
apiVersion: v1
data:
  edition: "1"
kind: ConfigMap
metadata:
  annotations:
    resourcebinding.karmada.io/name: settings-configmap
    resourcebinding.karmada.io/namespace: shop
    resourcetemplate.karmada.io/managed-annotations: >-
      resourcebinding.karmada.io/name,resourcebinding.karmada.io/namespace,resourcetemplate.karmada.io/managed-annotations,resourcetemplate.karmada.io/managed-labels,resourcetemplate.karmada.io/uid,work.karmada.io/conflict-resolution,work.karmada.io/name,work.karmada.io/namespace
    resourcetemplate.karmada.io/managed-labels: >-
      karmada.io/managed,resourcebinding.karmada.io/permanent-id,work.karmada.io/permanent-id
    resourcetemplate.karmada.io/uid: 72d64069-7e22-4c3b-8961-63b43a76eeaa
    work.karmada.io/conflict-resolution: abort
    work.karmada.io/name: settings-5bcb6f9b88
    work.karmada.io/namespace: karmada-es-member2
  creationTimestamp: "2026-12-26T12:46:37Z"
  labels:
    karmada.io/managed: "true"
    resourcebinding.karmada.io/permanent-id: 6f7fbe62-65e9-4dc4-a3d8-c1781ec7cd06
    work.karmada.io/permanent-id: c2bb7390-0d3f-4c15-95dc-f5be41516f8a
  managedFields: [{"apiVersion":"v1","fieldsType":"FieldsV1","fieldsV1":{"f:data":{".":{},"f:edition":{}},"f:metadata":{"f:annotations":{".":{},"f:resourcebinding.karmada.io/name":{},"f:resourcebinding.karmada.io/namespace":{},"f:resourcetemplate.karmada.io/managed-annotations":{},"f:resourcetemplate.karmada.io/managed-labels":{},"f:resourcetemplate.karmada.io/uid":{},"f:work.karmada.io/conflict-resolution":{},"f:work.karmada.io/name":{},"f:work.karmada.io/namespace":{}},"f:labels":{".":{},"f:karmada.io/managed":{},"f:resourcebinding.karmada.io/permanent-id":{},"f:work.karmada.io/permanent-id":{}}}},"manager":"keelson","operation":"Update","time":"2026-12-26T12:46:37Z"}]
  name: settings
  namespace: shop
  resourceVersion: "2166"
  uid: 1e8beec9-2d09-46ab-9a7c-e605cbe7c9cc
---
apiVersion: v1
kind: ServiceAccount
metadata:
  annotations:
    resourcebinding.karmada.io/name: web-serviceaccount
    resourcebinding.karmada.io/namespace: shop
    resourcetemplate.karmada.io/managed-annotations: >-
      resourcebinding.karmada.io/name,resourcebinding.karmada.io/namespace,resourcetemplate.karmada.io/managed-annotations,resourcetemplate.karmada.io/managed-labels,resourcetemplate.karmada.io/uid,work.karmada.io/conflict-resolution,work.karmada.io/name,work.karmada.io/namespace
    resourcetemplate.karmada.io/managed-labels: >-
      karmada.io/managed,resourcebinding.karmada.io/permanent-id,work.karmada.io/permanent-id
    resourcetemplate.karmada.io/uid: d885aef2-2152-4dbe-8dd6-d604f7e0c1ae
    work.karmada.io/conflict-resolution: abort
    work.karmada.io/name: web-5df57c5bf5
    work.karmada.io/namespace: karmada-es-member2
  creationTimestamp: "2026-12-26T12:46:37Z"
  labels:
    karmada.io/managed: "true"
    resourcebinding.karmada.io/permanent-id: 7bf1cec4-5b34-491d-b192-f6f8ac7a17fa
    work.karmada.io/permanent-id: 2d3cbc57-fef9-446e-8a43-0fe9aedc3aed
  managedFields: [{"apiVersion":"v1","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:annotations":{".":{},"f:resourcebinding.karmada.io/name":{},"f:resourcebinding.karmada.io/namespace":{},"f:resourcetemplate.karmada.io/managed-annotations":{},"f:resourcetemplate.karmada.io/managed-labels":{},"f:resourcetemplate.karmada.io/uid":{},"f:work.karmada.io/conflict-resolution":{},"f:work.karmada.io/name":{},"f:work.karmada.io/namespace":{}},"f:labels":{".":{},"f:karmada.io/managed":{},"f:resourcebinding.karmada.io/permanent-id":{},"f:work.karmada.io/permanent-id":{}}},"f:secrets":{".":{},"k:{\"name\":\"web-key\"}":{}}},"manager":"keelson","operation":"Update","time":"2026-12-26T12:46:37Z"}]
  name: web
  namespace: shop
  resourceVersion: "2178"
  uid: cfa450c3-c10a-43f7-a459-4ba104dcd59d
secrets:
- name: web-key
---
apiVersion: v1
kind: Service
metadata:
  annotations:
    propagationpolicy.karmada.io/name: front
    propagationpolicy.karmada.io/namespace: shop
    resourcebinding.karmada.io/name: front-service
    resourcebinding.karmada.io/namespace: shop
    resourcetemplate.karmada.io/managed-annotations: >-
      propagationpolicy.karmada.io/name,propagationpolicy.karmada.io/namespace,resourcebinding.karmada.io/name,resourcebinding.karmada.io/namespace,resourcetemplate.karmada.io/managed-annotations,resourcetemplate.karmada.io/managed-labels,resourcetemplate.karmada.io/uid,work.karmada.io/conflict-resolution,work.karmada.io/name,work.karmada.io/namespace
    resourcetemplate.karmada.io/managed-labels: >-
      karmada.io/managed,propagationpolicy.karmada.io/permanent-id,resourcebinding.karmada.io/permanent-id,work.karmada.io/permanent-id
    resourcetemplate.karmada.io/uid: 085fd2f4-3633-4b13-8e70-fadb006eeeba
    work.karmada.io/conflict-resolution: abort
    work.karmada.io/name: front-57fc6486b9
    work.karmada.io/namespace: karmada-es-member2
  creationTimestamp: "2026-12-26T12:46:38Z"
  labels:
    karmada.io/managed: "true"
    propagationpolicy.karmada.io/permanent-id: 7b8d9de4-4f95-4cc1-8a06-fa68ef6a47e4
    resourcebinding.karmada.io/permanent-id: 92c823c9-43dd-4d08-9e5c-9ddfc97d97e5
    work.karmada.io/permanent-id: c442e2ee-dacb-4ae5-9387-569bf85c2768
  managedFields: [{"apiVersion":"v1","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:annotations":{".":{},"f:propagationpolicy.karmada.io/name":{},"f:propagationpolicy.karmada.io/namespace":{},"f:resourcebinding.karmada.io/name":{},"f:resourcebinding.karmada.io/namespace":{},"f:resourcetemplate.karmada.io/managed-annotations":{},"f:resourcetemplate.karmada.io/managed-labels":{},"f:resourcetemplate.karmada.io/uid":{},"f:work.karmada.io/conflict-resolution":{},"f:work.karmada.io/name":{},"f:work.karmada.io/namespace":{}},"f:labels":{".":{},"f:karmada.io/managed":{},"f:propagationpolicy.karmada.io/permanent-id":{},"f:resourcebinding.karmada.io/permanent-id":{},"f:work.karmada.io/permanent-id":{}}},"f:spec":{"f:internalTrafficPolicy":{},"f:ipFamilies":{},"f:ipFamilyPolicy":{},"f:ports":{".":{},"k:{\"port\":80,\"protocol\":\"TCP\"}":{".":{},"f:port":{},"f:protocol":{},"f:targetPort":{}}},"f:sessionAffinity":{},"f:type":{}}},"manager":"keelson","operation":"Update","time":"2026-12-26T12:46:38Z"}]
  name: front
  namespace: shop
  resourceVersion: "2256"
  uid: b0cda781-60d3-4271-bac2-584b27dcbf94
spec:
  clusterIP: "127.96.99.205"
  clusterIPs:
  - "127.96.99.205"
  internalTrafficPolicy: Cluster
  ipFamilies:
  - IPv4
  ipFamilyPolicy: SingleStack
  ports:
  - port: 80
    protocol: TCP
    targetPort: 80
  sessionAffinity: None
  type: ClusterIP
status:
  loadBalancer: {}
---
apiVersion: apiregistration.k8s.io/v1
kind: APIService
metadata:
  creationTimestamp: "2026-12-26T12:46:36Z"
  labels:
    kube-aggregator.kubernetes.io/automanaged: "true"
  managedFields: [{"apiVersion":"apiregistration.k8s.io/v1","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:labels":{".":{},"f:kube-aggregator.kubernetes.io/automanaged":{}}},"f:spec":{"f:group":{},"f:groupPriorityMinimum":{},"f:version":{},"f:versionPriority":{}}},"manager":"kube-apiserver","operation":"Update","time":"2026-12-26T12:46:36Z"}]
  name: v1.example.com
  resourceVersion: "2069"
  uid: 67fc6091-2364-4231-b46b-a2c535c6b2d7
spec:
  group: example.com
  groupPriorityMinimum: 1000
  version: v1
  versionPriority: 100
status:
  conditions:
  - lastTransitionTime: "2026-12-26T12:46:36Z"
    message: Local APIServices are always available
    reason: Local
    status: "True"
    type: Available
---
apiVersion: apps/v1
kind: Deployment
metadata:
  annotations:
    keelson.dev/fingerprint: 93486bdca9d0611b
  creationTimestamp: "2026-12-26T12:46:37Z"
  generation: 1
  labels:
    app: karmada-agent
    karmada.io/system: "true"
  managedFields: [{"apiVersion":"apps/v1","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:annotations":{".":{},"f:keelson.dev/fingerprint":{}},"f:labels":{".":{},"f:app":{},"f:karmada.io/system":{}}},"f:spec":{"f:progressDeadlineSeconds":{},"f:replicas":{},"f:revisionHistoryLimit":{},"f:selector":{},"f:strategy":{"f:rollingUpdate":{".":{},"f:maxSurge":{},"f:maxUnavailable":{}},"f:type":{}},"f:template":{"f:metadata":{"f:labels":{".":{},"f:app":{}}},"f:spec":{"f:containers":{"k:{\"name\":\"karmada-agent\"}":{".":{},"f:args":{},"f:command":{},"f:image":{},"f:imagePullPolicy":{},"f:livenessProbe":{".":{},"f:failureThreshold":{},"f:httpGet":{".":{},"f:path":{},"f:port":{},"f:scheme":{}},"f:periodSeconds":{},"f:successThreshold":{},"f:timeoutSeconds":{}},"f:name":{},"f:ports":{".":{},"k:{\"containerPort\":8080,\"protocol\":\"TCP\"}":{".":{},"f:containerPort":{},"f:name":{},"f:protocol":{}}},"f:resources":{},"f:securityContext":{".":{},"f:allowPrivilegeEscalation":{},"f:capabilities":{".":{},"f:drop":{}},"f:readOnlyRootFilesystem":{},"f:runAsNonRoot":{},"f:runAsUser":{},"f:seccompProfile":{".":{},"f:type":{}}},"f:terminationMessagePath":{},"f:terminationMessagePolicy":{},"f:volumeMounts":{".":{},"k:{\"mountPath\":\"/etc/kubeconfig\"}":{".":{},"f:mountPath":{},"f:name":{},"f:readOnly":{}}}}},"f:dnsPolicy":{},"f:restartPolicy":{},"f:schedulerName":{},"f:securityContext":{},"f:serviceAccount":{},"f:serviceAccountName":{},"f:terminationGracePeriodSeconds":{},"f:tolerations":{},"f:volumes":{".":{},"k:{\"name\":\"kubeconfig\"}":{".":{},"f:name":{},"f:secret":{".":{},"f:defaultMode":{},"f:secretName":{}}}}}}}},"manager":"keelson","operation":"Update","time":"2026-12-26T12:46:37Z"}]
  name: karmada-agent
  namespace: karmada-system
  resourceVersion: "2121"
  uid: b8e8629e-ca63-407c-99ed-a73d6c31d7fe
spec:
  progressDeadlineSeconds: 600
  replicas: 1
  revisionHistoryLimit: 10
  selector:
    matchLabels:
      app: karmada-agent
  strategy:
    rollingUpdate:
      maxSurge: 25%
      maxUnavailable: 25%
    type: RollingUpdate
  template:
    metadata:
      labels:
        app: karmada-agent
    spec:
      containers:
      - args:
        - --karmada-kubeconfig=/etc/kubeconfig/karmada-kubeconfig
        - --karmada-kubeconfig-namespace=karmada-system
        - --leader-elect-resource-namespace=karmada-system
        - --cluster-name=member2
        - --cluster-api-endpoint=https://member2.invalid
        - --metrics-bind-address=:8080
        - --health-probe-bind-address=:10357
        command:
        - keelson
        - agent
        image: keelson
        imagePullPolicy: IfNotPresent
        livenessProbe:
          failureThreshold: 3
          httpGet:
            path: /healthz
            port: 10357
            scheme: HTTP
          periodSeconds: 10
          successThreshold: 1
          timeoutSeconds: 1
        name: karmada-agent
        ports:
        - containerPort: 8080
          name: metrics
          protocol: TCP
        resources: {}
        securityContext:
          allowPrivilegeEscalation: false
          capabilities:
            drop:
            - ALL
          readOnlyRootFilesystem: true
          runAsNonRoot: true
          runAsUser: 65532
          seccompProfile:
            type: RuntimeDefault
        terminationMessagePath: /dev/termination-log
        terminationMessagePolicy: File
        volumeMounts:
        - mountPath: /etc/kubeconfig
          name: kubeconfig
          readOnly: true
      dnsPolicy: ClusterFirst
      restartPolicy: Always
      schedulerName: default-scheduler
      securityContext: {}
      serviceAccount: karmada-agent-sa
      serviceAccountName: karmada-agent-sa
      terminationGracePeriodSeconds: 30
      tolerations:
      - key: node-role.kubernetes.io/control-plane
        operator: Exists
      - key: node-role.kubernetes.io/master
        operator: Exists
      volumes:
      - name: kubeconfig
        secret:
          defaultMode: 420
          secretName: karmada-kubeconfig
status: {}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  annotations:
    propagationpolicy.karmada.io/name: staged
    propagationpolicy.karmada.io/namespace: shop
    resourcebinding.karmada.io/name: staged-deployment
    resourcebinding.karmada.io/namespace: shop
    resourcetemplate.karmada.io/generation: "2"
    resourcetemplate.karmada.io/managed-annotations: >-
      propagationpolicy.karmada.io/name,propagationpolicy.karmada.io/namespace,resourcebinding.karmada.io/name,resourcebinding.karmada.io/namespace,resourcetemplate.karmada.io/generation,resourcetemplate.karmada.io/managed-annotations,resourcetemplate.karmada.io/managed-labels,resourcetemplate.karmada.io/uid,work.karmada.io/conflict-resolution,work.karmada.io/name,work.karmada.io/namespace
    resourcetemplate.karmada.io/managed-labels: >-
      karmada.io/managed,propagationpolicy.karmada.io/permanent-id,resourcebinding.karmada.io/permanent-id,work.karmada.io/permanent-id
    resourcetemplate.karmada.io/uid: 15ff9718-44df-4d6e-a934-44bd9ef53fe3
    work.karmada.io/conflict-resolution: abort
    work.karmada.io/name: staged-84699df466
    work.karmada.io/namespace: karmada-es-member2
  creationTimestamp: "2026-12-26T12:46:41Z"
  generation: 1
  labels:
    karmada.io/managed: "true"
    propagationpolicy.karmada.io/permanent-id: 18483280-251b-4cc0-ab04-a8365687aa81
    resourcebinding.karmada.io/permanent-id: acd5241b-2016-467a-8c22-7e2b89a596cb
    work.karmada.io/permanent-id: fce023d0-6a9d-4f84-9225-0995a6679712
  managedFields: [{"apiVersion":"apps/v1","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:annotations":{".":{},"f:propagationpolicy.karmada.io/name":{},"f:propagationpolicy.karmada.io/namespace":{},"f:resourcebinding.karmada.io/name":{},"f:resourcebinding.karmada.io/namespace":{},"f:resourcetemplate.karmada.io/generation":{},"f:resourcetemplate.karmada.io/managed-annotations":{},"f:resourcetemplate.karmada.io/managed-labels":{},"f:resourcetemplate.karmada.io/uid":{},"f:work.karmada.io/conflict-resolution":{},"f:work.karmada.io/name":{},"f:work.karmada.io/namespace":{}},"f:labels":{".":{},"f:karmada.io/managed":{},"f:propagationpolicy.karmada.io/permanent-id":{},"f:resourcebinding.karmada.io/permanent-id":{},"f:work.karmada.io/permanent-id":{}}},"f:spec":{"f:progressDeadlineSeconds":{},"f:replicas":{},"f:revisionHistoryLimit":{},"f:selector":{},"f:strategy":{"f:rollingUpdate":{".":{},"f:maxSurge":{},"f:maxUnavailable":{}},"f:type":{}},"f:template":{"f:metadata":{"f:labels":{".":{},"f:app":{}}},"f:spec":{"f:containers":{"k:{\"name\":\"main\"}":{".":{},"f:image":{},"f:imagePullPolicy":{},"f:name":{},"f:resources":{},"f:terminationMessagePath":{},"f:terminationMessagePolicy":{}}},"f:dnsPolicy":{},"f:restartPolicy":{},"f:schedulerName":{},"f:securityContext":{},"f:terminationGracePeriodSeconds":{}}}}},"manager":"keelson","operation":"Update","time":"2026-12-26T12:46:41Z"},{"apiVersion":"apps/v1","fieldsType":"FieldsV1","fieldsV1":{"f:status":{"f:availableReplicas":{},"f:observedGeneration":{},"f:readyReplicas":{},"f:replicas":{},"f:updatedReplicas":{}}},"manager":"unknown","operation":"Update","subresource":"status","time":"2026-12-26T12:46:41Z"}]
  name: staged
  namespace: shop
  resourceVersion: "2422"
  uid: 5c5d1ffb-f50a-4d86-97c7-ee7813270945
spec:
  progressDeadlineSeconds: 600
  replicas: 2
  revisionHistoryLimit: 10
  selector:
    matchLabels:
      app: staged
  strategy:
    rollingUpdate:
      maxSurge: 25%
      maxUnavailable: 25%
    type: RollingUpdate
  template:
    metadata:
      labels:
        app: staged
    spec:
      containers:
      - image: registry.invalid/shop/app:1.0
        imagePullPolicy: IfNotPresent
        name: main
        resources: {}
        terminationMessagePath: /dev/termination-log
        terminationMessagePolicy: File
      dnsPolicy: ClusterFirst
      restartPolicy: Always
      schedulerName: default-scheduler
      securityContext: {}
      terminationGracePeriodSeconds: 30
status:
  availableReplicas: 2
  observedGeneration: 1
  readyReplicas: 2
  replicas: 2
  updatedReplicas: 2
---
apiVersion: apps/v1
kind: Deployment
metadata:
  annotations:
    propagationpolicy.karmada.io/name: web
    propagationpolicy.karmada.io/namespace: shop
    resourcebinding.karmada.io/name: web-deployment
    resourcebinding.karmada.io/namespace: shop
    resourcetemplate.karmada.io/generation: "2"
    resourcetemplate.karmada.io/managed-annotations: >-
      propagationpolicy.karmada.io/name,propagationpolicy.karmada.io/namespace,resourcebinding.karmada.io/name,resourcebinding.karmada.io/namespace,resourcetemplate.karmada.io/generation,resourcetemplate.karmada.io/managed-annotations,resourcetemplate.karmada.io/managed-labels,resourcetemplate.karmada.io/uid,work.karmada.io/conflict-resolution,work.karmada.io/name,work.karmada.io/namespace
    resourcetemplate.karmada.io/managed-labels: >-
      karmada.io/managed,propagationpolicy.karmada.io/permanent-id,resourcebinding.karmada.io/permanent-id,work.karmada.io/permanent-id
    resourcetemplate.karmada.io/uid: 45293993-a6d3-444d-86bb-6410999b4843
    work.karmada.io/conflict-resolution: abort
    work.karmada.io/name: web-56d6c779bb
    work.karmada.io/namespace: karmada-es-member2
  creationTimestamp: "2026-12-26T12:46:37Z"
  generation: 1
  labels:
    karmada.io/managed: "true"
    propagationpolicy.karmada.io/permanent-id: 2122d8a5-5ab6-4416-8597-ab74d0474e64
    resourcebinding.karmada.io/permanent-id: e90200a7-843c-4eaa-a755-23eeaaec7f23
    work.karmada.io/permanent-id: 412b6ecf-e98f-4075-a9e9-fcdfa624ab45
  managedFields: [{"apiVersion":"apps/v1","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:annotations":{".":{},"f:propagationpolicy.karmada.io/name":{},"f:propagationpolicy.karmada.io/namespace":{},"f:resourcebinding.karmada.io/name":{},"f:resourcebinding.karmada.io/namespace":{},"f:resourcetemplate.karmada.io/generation":{},"f:resourcetemplate.karmada.io/managed-annotations":{},"f:resourcetemplate.karmada.io/managed-labels":{},"f:resourcetemplate.karmada.io/uid":{},"f:work.karmada.io/conflict-resolution":{},"f:work.karmada.io/name":{},"f:work.karmada.io/namespace":{}},"f:labels":{".":{},"f:karmada.io/managed":{},"f:propagationpolicy.karmada.io/permanent-id":{},"f:resourcebinding.karmada.io/permanent-id":{},"f:work.karmada.io/permanent-id":{}}},"f:spec":{"f:progressDeadlineSeconds":{},"f:replicas":{},"f:revisionHistoryLimit":{},"f:selector":{},"f:strategy":{"f:rollingUpdate":{".":{},"f:maxSurge":{},"f:maxUnavailable":{}},"f:type":{}},"f:template":{"f:metadata":{"f:labels":{".":{},"f:app":{}}},"f:spec":{"f:containers":{"k:{\"name\":\"main\"}":{".":{},"f:image":{},"f:imagePullPolicy":{},"f:name":{},"f:resources":{},"f:terminationMessagePath":{},"f:terminationMessagePolicy":{}}},"f:dnsPolicy":{},"f:restartPolicy":{},"f:schedulerName":{},"f:securityContext":{},"f:serviceAccount":{},"f:serviceAccountName":{},"f:terminationGracePeriodSeconds":{},"f:volumes":{".":{},"k:{\"name\":\"settings\"}":{".":{},"f:configMap":{".":{},"f:defaultMode":{},"f:name":{}},"f:name":{}}}}}}},"manager":"keelson","operation":"Update","time":"2026-12-26T12:46:37Z"},{"apiVersion":"apps/v1","fieldsType":"FieldsV1","fieldsV1":{"f:status":{"f:availableReplicas":{},"f:observedGeneration":{},"f:readyReplicas":{},"f:replicas":{},"f:updatedReplicas":{}}},"manager":"unknown","operation":"Update","subresource":"status","time":"2026-12-26T12:46:38Z"}]
  name: web
  namespace: shop
  resourceVersion: "2240"
  uid: ad49a45c-65d6-4aba-afde-9ccf50df37f0
spec:
  progressDeadlineSeconds: 600
  replicas: 3
  revisionHistoryLimit: 10
  selector:
    matchLabels:
      app: web
  strategy:
    rollingUpdate:
      maxSurge: 25%
      maxUnavailable: 25%
    type: RollingUpdate
  template:
    metadata:
      labels:
        app: web
    spec:
      containers:
      - image: registry.invalid/shop/app:1.0
        imagePullPolicy: IfNotPresent
        name: main
        resources: {}
        terminationMessagePath: /dev/termination-log
        terminationMessagePolicy: File
      dnsPolicy: ClusterFirst
      restartPolicy: Always
      schedulerName: default-scheduler
      securityContext: {}
      serviceAccount: web
      serviceAccountName: web
      terminationGracePeriodSeconds: 30
      volumes:
      - configMap:
          defaultMode: 420
          name: settings
        name: settings
status:
  availableReplicas: 3
  observedGeneration: 1
  readyReplicas: 3
  replicas: 3
  updatedReplicas: 3
---
apiVersion: coordination.k8s.io/v1
kind: Lease
metadata:
  creationTimestamp: "2026-12-26T12:46:37Z"
  managedFields: [{"apiVersion":"coordination.k8s.io/v1","fieldsType":"FieldsV1","fieldsV1":{"f:spec":{"f:leaseTransitions":{}}},"manager":"keelson","operation":"Update","time":"2026-12-26T12:46:37Z"},{"apiVersion":"coordination.k8s.io/v1","fieldsType":"FieldsV1","fieldsV1":{"f:spec":{"f:acquireTime":{},"f:holderIdentity":{},"f:leaseDurationSeconds":{},"f:renewTime":{}}},"manager":"keelson_a2531151-9970-41e3-85d9-79292f5b2dbe","operation":"Update","time":"2026-12-26T12:46:46Z"}]
  name: karmada-agent-member2
  namespace: karmada-system
  resourceVersion: "2449"
  uid: a0b7f582-aa1d-43e9-a810-78b203935dbf
spec:
  acquireTime: "2026-12-26T12:46:46.959820Z"
  holderIdentity: ""
  leaseDurationSeconds: 1
  leaseTransitions: 0
  renewTime: "2026-12-26T12:46:46.959820Z"
---
apiVersion: example.com/v1
kind: Widget
metadata:
  annotations:
    propagationpolicy.karmada.io/name: gear
    propagationpolicy.karmada.io/namespace: shop
    resourcebinding.karmada.io/name: gear-widget
    resourcebinding.karmada.io/namespace: shop
    resourcetemplate.karmada.io/generation: "1"
    resourcetemplate.karmada.io/managed-annotations: >-
      propagationpolicy.karmada.io/name,propagationpolicy.karmada.io/namespace,resourcebinding.karmada.io/name,resourcebinding.karmada.io/namespace,resourcetemplate.karmada.io/generation,resourcetemplate.karmada.io/managed-annotations,resourcetemplate.karmada.io/managed-labels,resourcetemplate.karmada.io/uid,work.karmada.io/conflict-resolution,work.karmada.io/name,work.karmada.io/namespace
    resourcetemplate.karmada.io/managed-labels: >-
      karmada.io/managed,propagationpolicy.karmada.io/permanent-id,resourcebinding.karmada.io/permanent-id,work.karmada.io/permanent-id
    resourcetemplate.karmada.io/uid: 66ee395c-3731-4e57-81d1-970c326c594b
    work.karmada.io/conflict-resolution: abort
    work.karmada.io/name: gear-7958c7fbc8
    work.karmada.io/namespace: karmada-es-member2
  creationTimestamp: "2026-12-26T12:46:40Z"
  generation: 1
  labels:
    karmada.io/managed: "true"
    propagationpolicy.karmada.io/permanent-id: fa0b697f-a750-4bd7-91b0-388529d5b382
    resourcebinding.karmada.io/permanent-id: 0a0c07c2-0988-47a5-9c42-f1924097b6fc
    work.karmada.io/permanent-id: 44e0fe8b-b882-4839-ad9a-1bbcfc9036fb
  managedFields: [{"apiVersion":"example.com/v1","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:annotations":{".":{},"f:propagationpolicy.karmada.io/name":{},"f:propagationpolicy.karmada.io/namespace":{},"f:resourcebinding.karmada.io/name":{},"f:resourcebinding.karmada.io/namespace":{},"f:resourcetemplate.karmada.io/generation":{},"f:resourcetemplate.karmada.io/managed-annotations":{},"f:resourcetemplate.karmada.io/managed-labels":{},"f:resourcetemplate.karmada.io/uid":{},"f:work.karmada.io/conflict-resolution":{},"f:work.karmada.io/name":{},"f:work.karmada.io/namespace":{}},"f:labels":{".":{},"f:karmada.io/managed":{},"f:propagationpolicy.karmada.io/permanent-id":{},"f:resourcebinding.karmada.io/permanent-id":{},"f:work.karmada.io/permanent-id":{}}},"f:spec":{".":{},"f:size":{}}},"manager":"keelson","operation":"Update","time":"2026-12-26T12:46:40Z"}]
  name: gear
  namespace: shop
  resourceVersion: "2338"
  uid: 27de551c-4c2e-4cc4-b6d2-90f14e737d60
spec:
  size: 4
---
apiVersion: networking.k8s.io/v1
kind: IPAddress
metadata:
  creationTimestamp: "2026-12-26T12:46:38Z"
  labels:
    ipaddress.kubernetes.io/ip-family: IPv4
    ipaddress.kubernetes.io/managed-by: ipallocator.k8s.io
  managedFields: [{"apiVersion":"networking.k8s.io/v1","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:labels":{".":{},"f:ipaddress.kubernetes.io/ip-family":{},"f:ipaddress.kubernetes.io/managed-by":{}}},"f:spec":{"f:parentRef":{".":{},"f:name":{},"f:namespace":{},"f:resource":{}}}},"manager":"kube-apiserver","operation":"Update","time":"2026-12-26T12:46:38Z"}]
  name: "127.96.99.205"
  resourceVersion: "2255"
  uid: f781b73d-b7b0-46d8-97be-05658436755a
spec:
  parentRef:
    name: front
    namespace: shop
    resource: services
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  creationTimestamp: "2026-12-26T12:46:37Z"
  labels:
    karmada.io/system: "true"
  managedFields: [{"apiVersion":"rbac.authorization.k8s.io/v1","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:labels":{".":{},"f:karmada.io/system":{}}},"f:roleRef":{},"f:subjects":{}},"manager":"keelson","operation":"Update","time":"2026-12-26T12:46:37Z"}]
  name: karmada-agent
  resourceVersion: "2120"
  uid: 33b51bc3-9a79-4a02-ac6c-6024df94c6ff
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: karmada-agent
subjects:
- kind: ServiceAccount
  name: karmada-agent-sa
  namespace: karmada-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  creationTimestamp: "2026-12-26T12:46:37Z"
  labels:
    karmada.io/system: "true"
  managedFields: [{"apiVersion":"rbac.authorization.k8s.io/v1","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:labels":{".":{},"f:karmada.io/system":{}}},"f:roleRef":{},"f:subjects":{}},"manager":"keelson","operation":"Update","time":"2026-12-26T12:46:37Z"}]
  name: karmada-controller-manager:karmada-member2
  resourceVersion: "2186"
  uid: becfc5b7-c796-43ac-bdfc-61a595f6e8ee
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: karmada-controller-manager:karmada-member2
subjects:
- kind: ServiceAccount
  name: karmada-member2
  namespace: karmada-cluster
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  creationTimestamp: "2026-12-26T12:46:37Z"
  labels:
    karmada.io/system: "true"
  managedFields: [{"apiVersion":"rbac.authorization.k8s.io/v1","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:labels":{".":{},"f:karmada.io/system":{}}},"f:rules":{}},"manager":"keelson","operation":"Update","time":"2026-12-26T12:46:37Z"}]
  name: karmada-agent
  resourceVersion: "2119"
  uid: 1871c713-291f-43a2-ae63-7fa8d5a3c7f6
rules:
- apiGroups:
  - "*"
  resources:
  - "*"
  verbs:
  - "*"
- nonResourceURLs:
  - "*"
  verbs:
  - get
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  creationTimestamp: "2026-12-26T12:46:37Z"
  labels:
    karmada.io/system: "true"
  managedFields: [{"apiVersion":"rbac.authorization.k8s.io/v1","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:labels":{".":{},"f:karmada.io/system":{}}},"f:rules":{}},"manager":"keelson","operation":"Update","time":"2026-12-26T12:46:37Z"}]
  name: karmada-controller-manager:karmada-member2
  resourceVersion: "2180"
  uid: 18339ca6-19f2-415a-871c-62eabeba4a50
rules:
- apiGroups:
  - "*"
  resources:
  - "*"
  verbs:
  - "*"
- nonResourceURLs:
  - "*"
  verbs:
  - get
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  annotations:
    clusterpropagationpolicy.karmada.io/name: shop-reader
    clusterresourcebinding.karmada.io/name: shop-reader-clusterrole
    resourcetemplate.karmada.io/managed-annotations: >-
      clusterpropagationpolicy.karmada.io/name,clusterresourcebinding.karmada.io/name,resourcetemplate.karmada.io/managed-annotations,resourcetemplate.karmada.io/managed-labels,resourcetemplate.karmada.io/uid,work.karmada.io/conflict-resolution,work.karmada.io/name,work.karmada.io/namespace
    resourcetemplate.karmada.io/managed-labels: >-
      clusterpropagationpolicy.karmada.io/permanent-id,clusterresourcebinding.karmada.io/permanent-id,karmada.io/managed,work.karmada.io/permanent-id
    resourcetemplate.karmada.io/uid: dd00dedb-eca2-44e7-9560-1de21c598b20
    work.karmada.io/conflict-resolution: abort
    work.karmada.io/name: shop-reader-69b9bb545b
    work.karmada.io/namespace: karmada-es-member2
  creationTimestamp: "2026-12-26T12:46:38Z"
  labels:
    clusterpropagationpolicy.karmada.io/permanent-id: 407ec943-a5ea-4fbf-bbd3-542a3d577e55
    clusterresourcebinding.karmada.io/permanent-id: 17459e75-d181-4e27-80d9-884496d54e7f
    karmada.io/managed: "true"
    work.karmada.io/permanent-id: 568ad618-bb1e-4570-aa44-bb56df2f8157
  managedFields: [{"apiVersion":"rbac.authorization.k8s.io/v1","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:annotations":{".":{},"f:clusterpropagationpolicy.karmada.io/name":{},"f:clusterresourcebinding.karmada.io/name":{},"f:resourcetemplate.karmada.io/managed-annotations":{},"f:resourcetemplate.karmada.io/managed-labels":{},"f:resourcetemplate.karmada.io/uid":{},"f:work.karmada.io/conflict-resolution":{},"f:work.karmada.io/name":{},"f:work.karmada.io/namespace":{}},"f:labels":{".":{},"f:clusterpropagationpolicy.karmada.io/permanent-id":{},"f:clusterresourcebinding.karmada.io/permanent-id":{},"f:karmada.io/managed":{},"f:work.karmada.io/permanent-id":{}}}},"manager":"keelson","operation":"Update","time":"2026-12-26T12:46:38Z"}]
  name: shop-reader
  resourceVersion: "2286"
  uid: 09fb995f-bbc3-4b0c-bb6d-8aeab3eaff16
rules: null
