---
apiVersion: v1
kind: Namespace
metadata:
  creationTimestamp: "2026-12-26T12:46:33Z"
  labels:
    karmada.io/system: "true"
    kubernetes.io/metadata.name: karmada-cluster
  managedFields: [{"apiVersion":"v1","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:labels":{".":{},"f:karmada.io/system":{},"f:kubernetes.io/metadata.name":{}}}},"manager":"keelson","operation":"Update","time":"2026-12-26T12:46:33Z"}]
  name: karmada-cluster
  resourceVersion: "2002"
  uid: 1824e4e8-a0df-4c0e-91ef-91c98bc8a887
spec:
  finalizers:
  - kubernetes
status:
  phase: Active
---
apiVersion: v1
data:
  settings.json: |-
    {
      "systemNamespace": "karmada-system",
      "scope": {
        "skippedApis": "",
        "skippedNamespaces": [
          "kube-.*"
        ],
        "reservedNamespaces": [
          "karmada-system",
          "karmada-cluster"
        ]
      },
      "preemption": false,
      "dependencies": true,
      "components": false,
      "stateInjection": false,
      "syncsNamespaces": true,
      "schedulerName": "default-scheduler",
      "propagateEmptyWorkloads": false,
      "whenNoClusterFits": "hold"
    }
kind: ConfigMap
metadata:
  creationTimestamp: "2026-12-26T12:46:34Z"
  labels:
    karmada.io/system: "true"
  managedFields: [{"apiVersion":"v1","fieldsType":"FieldsV1","fieldsV1":{"f:data":{".":{},"f:settings.json":{}},"f:metadata":{"f:labels":{".":{},"f:karmada.io/system":{}}}},"manager":"keelson","operation":"Update","time":"2026-12-26T12:46:34Z"}]
  name: keelson-settings
  namespace: karmada-cluster
  resourceVersion: "2056"
  uid: 45137673-a47f-487f-a414-cab9f1fc1258
---
apiVersion: v1
data:
  caBundle: ""
  token: ""
kind: Secret
metadata:
  creationTimestamp: "2026-12-26T12:46:36Z"
  labels:
    karmada.io/system: "true"
  managedFields: [{"apiVersion":"v1","fieldsType":"FieldsV1","fieldsV1":{"f:data":{".":{},"f:caBundle":{},"f:token":{}},"f:metadata":{"f:labels":{".":{},"f:karmada.io/system":{}},"f:ownerReferences":{".":{},"k:{\"uid\":\"1cacc5a8-785a-44c4-87ea-b0ed0e82aca8\"}":{}}},"f:type":{}},"manager":"keelson","operation":"Update","time":"2026-12-26T12:46:36Z"}]
  name: member1
  namespace: karmada-cluster
  ownerReferences:
  - apiVersion: cluster.karmada.io/v1alpha1
    controller: true
    kind: Cluster
    name: member1
    uid: 1cacc5a8-785a-44c4-87ea-b0ed0e82aca8
  resourceVersion: "2086"
  uid: 429a81e0-1b9c-4103-b147-d2fd0d6e66d9
type: Opaque
---
apiVersion: v1
data:
  token: ""
kind: Secret
metadata:
  creationTimestamp: "2026-12-26T12:46:36Z"
  labels:
    karmada.io/system: "true"
  managedFields: [{"apiVersion":"v1","fieldsType":"FieldsV1","fieldsV1":{"f:data":{".":{},"f:token":{}},"f:metadata":{"f:labels":{".":{},"f:karmada.io/system":{}},"f:ownerReferences":{".":{},"k:{\"uid\":\"1cacc5a8-785a-44c4-87ea-b0ed0e82aca8\"}":{}}},"f:type":{}},"manager":"keelson","operation":"Update","time":"2026-12-26T12:46:36Z"}]
  name: member1-impersonator
  namespace: karmada-cluster
  ownerReferences:
  - apiVersion: cluster.karmada.io/v1alpha1
    controller: true
    kind: Cluster
    name: member1
    uid: 1cacc5a8-785a-44c4-87ea-b0ed0e82aca8
  resourceVersion: "2088"
  uid: 8f9523c3-cbf9-4e0b-a685-38f382d824dd
type: Opaque
---
apiVersion: v1
data:
  caBundle: ""
  token: ""
kind: Secret
metadata:
  creationTimestamp: "2026-12-26T12:46:37Z"
  managedFields: [{"apiVersion":"v1","fieldsType":"FieldsV1","fieldsV1":{"f:data":{".":{},"f:caBundle":{},"f:token":{}},"f:metadata":{"f:ownerReferences":{".":{},"k:{\"uid\":\"700f66ad-2e87-448b-bc29-0f8b84591833\"}":{}}},"f:type":{}},"manager":"keelson","operation":"Update","time":"2026-12-26T12:46:37Z"}]
  name: member2
  namespace: karmada-cluster
  ownerReferences:
  - apiVersion: cluster.karmada.io/v1alpha1
    controller: true
    kind: Cluster
    name: member2
    uid: 700f66ad-2e87-448b-bc29-0f8b84591833
  resourceVersion: "2192"
  uid: 516cda46-0ba5-41dc-8ca0-6383c00eb868
type: Opaque
---
apiVersion: v1
data:
  token: ""
kind: Secret
metadata:
  creationTimestamp: "2026-12-26T12:46:37Z"
  managedFields: [{"apiVersion":"v1","fieldsType":"FieldsV1","fieldsV1":{"f:data":{".":{},"f:token":{}},"f:metadata":{"f:ownerReferences":{".":{},"k:{\"uid\":\"700f66ad-2e87-448b-bc29-0f8b84591833\"}":{}}},"f:type":{}},"manager":"keelson","operation":"Update","time":"2026-12-26T12:46:38Z"}]
  name: member2-impersonator
  namespace: karmada-cluster
  ownerReferences:
  - apiVersion: cluster.karmada.io/v1alpha1
    controller: true
    kind: Cluster
    name: member2
    uid: 700f66ad-2e87-448b-bc29-0f8b84591833
  resourceVersion: "2276"
  uid: 1e5745fd-91cd-4a3d-b9b8-e41f536e5a8a
type: Opaque
---
apiVersion: v1
kind: Namespace
metadata:
  creationTimestamp: "2026-12-26T12:46:36Z"
  labels:
    karmada.io/system: "true"
    kubernetes.io/metadata.name: karmada-es-member1
  managedFields: [{"apiVersion":"v1","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:labels":{".":{},"f:karmada.io/system":{},"f:kubernetes.io/metadata.name":{}}}},"manager":"keelson","operation":"Update","time":"2026-12-26T12:46:36Z"}]
  name: karmada-es-member1
  resourceVersion: "2089"
  uid: ca815971-13dd-4a0d-830c-01ae25386ecd
spec:
  finalizers:
  - kubernetes
status:
  phase: Active
---
apiVersion: v1
kind: Namespace
metadata:
  creationTimestamp: "2026-12-26T12:46:37Z"
  labels:
    karmada.io/system: "true"
    kubernetes.io/metadata.name: karmada-es-member2
  managedFields: [{"apiVersion":"v1","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:labels":{".":{},"f:karmada.io/system":{},"f:kubernetes.io/metadata.name":{}}}},"manager":"keelson","operation":"Update","time":"2026-12-26T12:46:37Z"}]
  name: karmada-es-member2
  resourceVersion: "2103"
  uid: 5e925a0a-84f7-444a-9e56-d5deaa39728f
spec:
  finalizers:
  - kubernetes
status:
  phase: Active
---
apiVersion: v1
kind: Namespace
metadata:
  creationTimestamp: "2026-12-26T12:46:33Z"
  labels:
    karmada.io/system: "true"
    kubernetes.io/metadata.name: karmada-system
  managedFields: [{"apiVersion":"v1","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:labels":{".":{},"f:karmada.io/system":{},"f:kubernetes.io/metadata.name":{}}}},"manager":"keelson","operation":"Update","time":"2026-12-26T12:46:33Z"}]
  name: karmada-system
  resourceVersion: "2001"
  uid: 8a39d56c-9ac4-44cb-b337-c29fbf46ba2a
spec:
  finalizers:
  - kubernetes
status:
  phase: Active
---
apiVersion: v1
kind: Namespace
metadata:
  creationTimestamp: "2026-12-26T12:46:29Z"
  labels:
    kubernetes.io/metadata.name: kube-system
  managedFields: [{"apiVersion":"v1","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:labels":{".":{},"f:kubernetes.io/metadata.name":{}}}},"manager":"kube-apiserver","operation":"Update","time":"2026-12-26T12:46:29Z"}]
  name: kube-system
  resourceVersion: "4"
  uid: d88c1aed-1435-4e6b-a5ec-e83c776ed2d9
spec:
  finalizers:
  - kubernetes
status:
  phase: Active
---
apiVersion: v1
kind: Namespace
metadata:
  creationTimestamp: "2026-12-26T12:46:37Z"
  labels:
    kubernetes.io/metadata.name: shop
  managedFields: [{"apiVersion":"v1","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:labels":{".":{},"f:kubernetes.io/metadata.name":{}}}},"manager":"unknown","operation":"Update","time":"2026-12-26T12:46:37Z"}]
  name: shop
  resourceVersion: "2129"
  uid: ad2a3d28-22aa-4f74-87b8-2ca0f2e7b906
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
  creationTimestamp: "2026-12-26T12:46:40Z"
  labels:
    propagationpolicy.karmada.io/permanent-id: d483619f-3027-4618-9d78-8720f377c431
  managedFields: [{"apiVersion":"v1","fieldsType":"FieldsV1","fieldsV1":{"f:data":{".":{},"f:edition":{}}},"manager":"unknown","operation":"Update","time":"2026-12-26T12:46:40Z"},{"apiVersion":"v1","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:annotations":{".":{},"f:propagationpolicy.karmada.io/name":{},"f:propagationpolicy.karmada.io/namespace":{}},"f:labels":{".":{},"f:propagationpolicy.karmada.io/permanent-id":{}}}},"manager":"keelson","operation":"Update","time":"2026-12-26T12:46:41Z"}]
  name: held
  namespace: shop
  resourceVersion: "2354"
  uid: 2e69c7d6-54a9-401b-a696-92f6bc788968
---
apiVersion: v1
data:
  edition: "1"
kind: ConfigMap
metadata:
  annotations:
    keelson.dev/fingerprint: edited
    propagationpolicy.karmada.io/name: lazy
    propagationpolicy.karmada.io/namespace: shop
  creationTimestamp: "2026-12-26T12:46:41Z"
  labels:
    propagationpolicy.karmada.io/permanent-id: 6a8e63e1-e07c-48f7-bdc0-b29ac073e5e0
  managedFields: [{"apiVersion":"v1","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:annotations":{".":{},"f:keelson.dev/fingerprint":{},"f:propagationpolicy.karmada.io/name":{},"f:propagationpolicy.karmada.io/namespace":{}},"f:labels":{".":{},"f:propagationpolicy.karmada.io/permanent-id":{}}}},"manager":"keelson","operation":"Update","time":"2026-12-26T12:46:41Z"},{"apiVersion":"v1","fieldsType":"FieldsV1","fieldsV1":{"f:data":{".":{},"f:edition":{}}},"manager":"unknown","operation":"Update","time":"2026-12-26T12:46:41Z"}]
  name: lazy
  namespace: shop
  resourceVersion: "2382"
  uid: 0ce7c956-bc4a-4f9d-b47a-89f84a273f77
---
apiVersion: v1
data:
  edition: "1"
kind: ConfigMap
metadata:
  creationTimestamp: "2026-12-26T12:46:37Z"
  managedFields: [{"apiVersion":"v1","fieldsType":"FieldsV1","fieldsV1":{"f:data":{".":{},"f:edition":{}}},"manager":"unknown","operation":"Update","time":"2026-12-26T12:46:37Z"}]
  name: settings
  namespace: shop
  resourceVersion: "2143"
  uid: 72d64069-7e22-4c3b-8961-63b43a76eeaa
---
apiVersion: v1
kind: ServiceAccount
metadata:
  creationTimestamp: "2026-12-26T12:46:37Z"
  managedFields: [{"apiVersion":"v1","fieldsType":"FieldsV1","fieldsV1":{"f:secrets":{".":{},"k:{\"name\":\"web-key\"}":{}}},"manager":"unknown","operation":"Update","time":"2026-12-26T12:46:37Z"}]
  name: web
  namespace: shop
  resourceVersion: "2145"
  uid: d885aef2-2152-4dbe-8dd6-d604f7e0c1ae
secrets:
- name: web-key
---
apiVersion: v1
kind: Service
metadata:
  annotations:
    propagationpolicy.karmada.io/name: front
    propagationpolicy.karmada.io/namespace: shop
  creationTimestamp: "2026-12-26T12:46:38Z"
  labels:
    propagationpolicy.karmada.io/permanent-id: 7b8d9de4-4f95-4cc1-8a06-fa68ef6a47e4
  managedFields: [{"apiVersion":"v1","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:annotations":{".":{},"f:propagationpolicy.karmada.io/name":{},"f:propagationpolicy.karmada.io/namespace":{}},"f:labels":{".":{},"f:propagationpolicy.karmada.io/permanent-id":{}}}},"manager":"keelson","operation":"Update","time":"2026-12-26T12:46:38Z"},{"apiVersion":"v1","fieldsType":"FieldsV1","fieldsV1":{"f:spec":{"f:internalTrafficPolicy":{},"f:ports":{".":{},"k:{\"port\":80,\"protocol\":\"TCP\"}":{".":{},"f:port":{},"f:protocol":{},"f:targetPort":{}}},"f:sessionAffinity":{},"f:type":{}}},"manager":"unknown","operation":"Update","time":"2026-12-26T12:46:38Z"}]
  name: front
  namespace: shop
  resourceVersion: "2248"
  uid: 085fd2f4-3633-4b13-8e70-fadb006eeeba
spec:
  clusterIP: "127.96.102.201"
  clusterIPs:
  - "127.96.102.201"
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
  creationTimestamp: "2026-12-26T12:46:38Z"
  labels:
    kube-aggregator.kubernetes.io/automanaged: "true"
  managedFields: [{"apiVersion":"apiregistration.k8s.io/v1","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:labels":{".":{},"f:kube-aggregator.kubernetes.io/automanaged":{}}},"f:spec":{"f:group":{},"f:groupPriorityMinimum":{},"f:version":{},"f:versionPriority":{}}},"manager":"kube-apiserver","operation":"Update","time":"2026-12-26T12:46:38Z"}]
  name: v1.example.com
  resourceVersion: "2310"
  uid: 77fec426-c4ad-4fa4-89d3-5f4b040d0ee5
spec:
  group: example.com
  groupPriorityMinimum: 1000
  version: v1
  versionPriority: 100
status:
  conditions:
  - lastTransitionTime: "2026-12-26T12:46:38Z"
    message: Local APIServices are always available
    reason: Local
    status: "True"
    type: Available
---
apiVersion: apiregistration.k8s.io/v1
kind: APIService
metadata:
  creationTimestamp: "2026-12-26T12:46:34Z"
  labels:
    kube-aggregator.kubernetes.io/automanaged: "true"
  managedFields: [{"apiVersion":"apiregistration.k8s.io/v1","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:labels":{".":{},"f:kube-aggregator.kubernetes.io/automanaged":{}}},"f:spec":{"f:group":{},"f:groupPriorityMinimum":{},"f:version":{},"f:versionPriority":{}}},"manager":"kube-apiserver","operation":"Update","time":"2026-12-26T12:46:34Z"}]
  name: v1alpha1.apps.karmada.io
  resourceVersion: "2028"
  uid: 3651d264-0717-4f96-84e8-528cb871b828
spec:
  group: apps.karmada.io
  groupPriorityMinimum: 1000
  version: v1alpha1
  versionPriority: 100
status:
  conditions:
  - lastTransitionTime: "2026-12-26T12:46:34Z"
    message: Local APIServices are always available
    reason: Local
    status: "True"
    type: Available
---
apiVersion: apiregistration.k8s.io/v1
kind: APIService
metadata:
  creationTimestamp: "2026-12-26T12:46:33Z"
  labels:
    kube-aggregator.kubernetes.io/automanaged: "true"
  managedFields: [{"apiVersion":"apiregistration.k8s.io/v1","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:labels":{".":{},"f:kube-aggregator.kubernetes.io/automanaged":{}}},"f:spec":{"f:group":{},"f:groupPriorityMinimum":{},"f:version":{},"f:versionPriority":{}}},"manager":"kube-apiserver","operation":"Update","time":"2026-12-26T12:46:33Z"}]
  name: v1alpha1.cluster.karmada.io
  resourceVersion: "2005"
  uid: 6085c276-f2c0-4773-aa8a-1a5a9b779dd1
spec:
  group: cluster.karmada.io
  groupPriorityMinimum: 1000
  version: v1alpha1
  versionPriority: 100
status:
  conditions:
  - lastTransitionTime: "2026-12-26T12:46:33Z"
    message: Local APIServices are always available
    reason: Local
    status: "True"
    type: Available
---
apiVersion: apiregistration.k8s.io/v1
kind: APIService
metadata:
  creationTimestamp: "2026-12-26T12:46:33Z"
  labels:
    kube-aggregator.kubernetes.io/automanaged: "true"
  managedFields: [{"apiVersion":"apiregistration.k8s.io/v1","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:labels":{".":{},"f:kube-aggregator.kubernetes.io/automanaged":{}}},"f:spec":{"f:group":{},"f:groupPriorityMinimum":{},"f:version":{},"f:versionPriority":{}}},"manager":"kube-apiserver","operation":"Update","time":"2026-12-26T12:46:33Z"}]
  name: v1alpha1.config.karmada.io
  resourceVersion: "2018"
  uid: 33aa9da3-ea9a-406d-98b0-d0da040847a3
spec:
  group: config.karmada.io
  groupPriorityMinimum: 1000
  version: v1alpha1
  versionPriority: 100
status:
  conditions:
  - lastTransitionTime: "2026-12-26T12:46:33Z"
    message: Local APIServices are always available
    reason: Local
    status: "True"
    type: Available
---
apiVersion: apiregistration.k8s.io/v1
kind: APIService
metadata:
  creationTimestamp: "2026-12-26T12:46:33Z"
  labels:
    kube-aggregator.kubernetes.io/automanaged: "true"
  managedFields: [{"apiVersion":"apiregistration.k8s.io/v1","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:labels":{".":{},"f:kube-aggregator.kubernetes.io/automanaged":{}}},"f:spec":{"f:group":{},"f:groupPriorityMinimum":{},"f:version":{},"f:versionPriority":{}}},"manager":"kube-apiserver","operation":"Update","time":"2026-12-26T12:46:33Z"}]
  name: v1alpha1.keelson.dev
  resourceVersion: "2017"
  uid: 3c0f1e43-787c-4937-a93e-7a25e443ce9d
spec:
  group: keelson.dev
  groupPriorityMinimum: 1000
  version: v1alpha1
  versionPriority: 100
status:
  conditions:
  - lastTransitionTime: "2026-12-26T12:46:33Z"
    message: Local APIServices are always available
    reason: Local
    status: "True"
    type: Available
---
apiVersion: apiregistration.k8s.io/v1
kind: APIService
metadata:
  creationTimestamp: "2026-12-26T12:46:33Z"
  labels:
    kube-aggregator.kubernetes.io/automanaged: "true"
  managedFields: [{"apiVersion":"apiregistration.k8s.io/v1","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:labels":{".":{},"f:kube-aggregator.kubernetes.io/automanaged":{}}},"f:spec":{"f:group":{},"f:groupPriorityMinimum":{},"f:version":{},"f:versionPriority":{}}},"manager":"kube-apiserver","operation":"Update","time":"2026-12-26T12:46:33Z"}]
  name: v1alpha1.policy.karmada.io
  resourceVersion: "2008"
  uid: 4c0675ad-b630-4c09-8246-231a07367030
spec:
  group: policy.karmada.io
  groupPriorityMinimum: 1000
  version: v1alpha1
  versionPriority: 100
status:
  conditions:
  - lastTransitionTime: "2026-12-26T12:46:33Z"
    message: Local APIServices are always available
    reason: Local
    status: "True"
    type: Available
---
apiVersion: apiregistration.k8s.io/v1
kind: APIService
metadata:
  creationTimestamp: "2026-12-26T12:46:34Z"
  labels:
    kube-aggregator.kubernetes.io/automanaged: "true"
  managedFields: [{"apiVersion":"apiregistration.k8s.io/v1","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:labels":{".":{},"f:kube-aggregator.kubernetes.io/automanaged":{}}},"f:spec":{"f:group":{},"f:groupPriorityMinimum":{},"f:version":{},"f:versionPriority":{}}},"manager":"kube-apiserver","operation":"Update","time":"2026-12-26T12:46:34Z"}]
  name: v1alpha1.work.karmada.io
  resourceVersion: "2030"
  uid: cd50ac5b-979e-4802-a932-9f2a8788f79c
spec:
  group: work.karmada.io
  groupPriorityMinimum: 1000
  version: v1alpha1
  versionPriority: 100
status:
  conditions:
  - lastTransitionTime: "2026-12-26T12:46:34Z"
    message: Local APIServices are always available
    reason: Local
    status: "True"
    type: Available
---
apiVersion: apiregistration.k8s.io/v1
kind: APIService
metadata:
  creationTimestamp: "2026-12-26T12:46:34Z"
  labels:
    kube-aggregator.kubernetes.io/automanaged: "true"
  managedFields: [{"apiVersion":"apiregistration.k8s.io/v1","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:labels":{".":{},"f:kube-aggregator.kubernetes.io/automanaged":{}}},"f:spec":{"f:group":{},"f:groupPriorityMinimum":{},"f:version":{},"f:versionPriority":{}}},"manager":"kube-apiserver","operation":"Update","time":"2026-12-26T12:46:34Z"}]
  name: v1alpha2.work.karmada.io
  resourceVersion: "2031"
  uid: 8e304d49-d656-48c0-b115-d65f499fb5ce
spec:
  group: work.karmada.io
  groupPriorityMinimum: 1000
  version: v1alpha2
  versionPriority: 100
status:
  conditions:
  - lastTransitionTime: "2026-12-26T12:46:34Z"
    message: Local APIServices are always available
    reason: Local
    status: "True"
    type: Available
---
apiVersion: apps/v1
kind: Deployment
metadata:
  annotations:
    propagationpolicy.karmada.io/name: staged
    propagationpolicy.karmada.io/namespace: shop
  creationTimestamp: "2026-12-26T12:46:41Z"
  generation: 3
  labels:
    propagationpolicy.karmada.io/permanent-id: 18483280-251b-4cc0-ab04-a8365687aa81
  managedFields: [{"apiVersion":"apps/v1","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:annotations":{".":{},"f:propagationpolicy.karmada.io/name":{},"f:propagationpolicy.karmada.io/namespace":{}},"f:labels":{".":{},"f:propagationpolicy.karmada.io/permanent-id":{}}}},"manager":"keelson","operation":"Update","time":"2026-12-26T12:46:41Z"},{"apiVersion":"apps/v1","fieldsType":"FieldsV1","fieldsV1":{"f:status":{"f:availableReplicas":{},"f:conditions":{".":{},"k:{\"type\":\"Available\"}":{".":{},"f:lastTransitionTime":{},"f:lastUpdateTime":{},"f:message":{},"f:reason":{},"f:status":{},"f:type":{}},"k:{\"type\":\"Progressing\"}":{".":{},"f:lastTransitionTime":{},"f:lastUpdateTime":{},"f:message":{},"f:reason":{},"f:status":{},"f:type":{}}},"f:readyReplicas":{},"f:replicas":{},"f:updatedReplicas":{}}},"manager":"keelson","operation":"Update","subresource":"status","time":"2026-12-26T12:46:41Z"},{"apiVersion":"apps/v1","fieldsType":"FieldsV1","fieldsV1":{"f:spec":{"f:progressDeadlineSeconds":{},"f:replicas":{},"f:revisionHistoryLimit":{},"f:selector":{},"f:strategy":{"f:rollingUpdate":{".":{},"f:maxSurge":{},"f:maxUnavailable":{}},"f:type":{}},"f:template":{"f:metadata":{"f:labels":{".":{},"f:app":{}}},"f:spec":{"f:containers":{"k:{\"name\":\"main\"}":{".":{},"f:image":{},"f:imagePullPolicy":{},"f:name":{},"f:resources":{},"f:terminationMessagePath":{},"f:terminationMessagePolicy":{}}},"f:dnsPolicy":{},"f:restartPolicy":{},"f:schedulerName":{},"f:securityContext":{},"f:terminationGracePeriodSeconds":{}}}}},"manager":"unknown","operation":"Update","time":"2026-12-26T12:46:41Z"}]
  name: staged
  namespace: shop
  resourceVersion: "2439"
  uid: 15ff9718-44df-4d6e-a934-44bd9ef53fe3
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
      - image: registry.invalid/shop/app:2.0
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
  availableReplicas: 4
  conditions:
  - lastTransitionTime: "2026-12-26T12:46:41Z"
    lastUpdateTime: "2026-12-26T12:46:41Z"
    message: Every cluster has enough replicas available.
    reason: MinimumReplicasAvailable
    status: "True"
    type: Available
  - lastTransitionTime: "2026-12-26T12:46:41Z"
    lastUpdateTime: "2026-12-26T12:46:41Z"
    message: Every cluster has finished its rollout.
    reason: NewReplicaSetAvailable
    status: "True"
    type: Progressing
  readyReplicas: 4
  replicas: 4
  updatedReplicas: 4
---
apiVersion: apps/v1
kind: Deployment
metadata:
  annotations:
    propagationpolicy.karmada.io/name: web
    propagationpolicy.karmada.io/namespace: shop
  creationTimestamp: "2026-12-26T12:46:37Z"
  generation: 2
  labels:
    propagationpolicy.karmada.io/permanent-id: 2122d8a5-5ab6-4416-8597-ab74d0474e64
  managedFields: [{"apiVersion":"apps/v1","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:annotations":{".":{},"f:propagationpolicy.karmada.io/name":{},"f:propagationpolicy.karmada.io/namespace":{}},"f:labels":{".":{},"f:propagationpolicy.karmada.io/permanent-id":{}}}},"manager":"keelson","operation":"Update","time":"2026-12-26T12:46:37Z"},{"apiVersion":"apps/v1","fieldsType":"FieldsV1","fieldsV1":{"f:spec":{"f:progressDeadlineSeconds":{},"f:replicas":{},"f:revisionHistoryLimit":{},"f:selector":{},"f:strategy":{"f:rollingUpdate":{".":{},"f:maxSurge":{},"f:maxUnavailable":{}},"f:type":{}},"f:template":{"f:metadata":{"f:labels":{".":{},"f:app":{}}},"f:spec":{"f:containers":{"k:{\"name\":\"main\"}":{".":{},"f:image":{},"f:imagePullPolicy":{},"f:name":{},"f:resources":{},"f:terminationMessagePath":{},"f:terminationMessagePolicy":{}}},"f:dnsPolicy":{},"f:restartPolicy":{},"f:schedulerName":{},"f:securityContext":{},"f:serviceAccount":{},"f:serviceAccountName":{},"f:terminationGracePeriodSeconds":{},"f:volumes":{".":{},"k:{\"name\":\"settings\"}":{".":{},"f:configMap":{".":{},"f:defaultMode":{},"f:name":{}},"f:name":{}}}}}}},"manager":"unknown","operation":"Update","time":"2026-12-26T12:46:37Z"},{"apiVersion":"apps/v1","fieldsType":"FieldsV1","fieldsV1":{"f:status":{"f:availableReplicas":{},"f:conditions":{".":{},"k:{\"type\":\"Available\"}":{".":{},"f:lastTransitionTime":{},"f:lastUpdateTime":{},"f:message":{},"f:reason":{},"f:status":{},"f:type":{}},"k:{\"type\":\"Progressing\"}":{".":{},"f:lastTransitionTime":{},"f:lastUpdateTime":{},"f:message":{},"f:reason":{},"f:status":{},"f:type":{}}},"f:observedGeneration":{},"f:readyReplicas":{},"f:replicas":{},"f:updatedReplicas":{}}},"manager":"keelson","operation":"Update","subresource":"status","time":"2026-12-26T12:46:38Z"}]
  name: web
  namespace: shop
  resourceVersion: "2243"
  uid: 45293993-a6d3-444d-86bb-6410999b4843
spec:
  progressDeadlineSeconds: 600
  replicas: 5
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
  availableReplicas: 5
  conditions:
  - lastTransitionTime: "2026-12-26T12:46:38Z"
    lastUpdateTime: "2026-12-26T12:46:38Z"
    message: Every cluster has enough replicas available.
    reason: MinimumReplicasAvailable
    status: "True"
    type: Available
  - lastTransitionTime: "2026-12-26T12:46:38Z"
    lastUpdateTime: "2026-12-26T12:46:38Z"
    message: Every cluster has finished its rollout.
    reason: NewReplicaSetAvailable
    status: "True"
    type: Progressing
  observedGeneration: 2
  readyReplicas: 5
  replicas: 5
  updatedReplicas: 5
---
apiVersion: cluster.karmada.io/v1alpha1
kind: Cluster
metadata:
  creationTimestamp: "2026-12-26T12:46:36Z"
  finalizers:
  - karmada.io/cluster-controller
  generation: 2
  managedFields: [{"apiVersion":"cluster.karmada.io/v1alpha1","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:finalizers":{".":{},"v:\"karmada.io/cluster-controller\"":{}}},"f:spec":{".":{},"f:apiEndpoint":{},"f:id":{},"f:impersonatorSecretRef":{".":{},"f:name":{},"f:namespace":{}},"f:resourceModels":{},"f:secretRef":{".":{},"f:name":{},"f:namespace":{}},"f:syncMode":{}}},"manager":"keelson","operation":"Update","time":"2026-12-26T12:46:36Z"},{"apiVersion":"cluster.karmada.io/v1alpha1","fieldsType":"FieldsV1","fieldsV1":{"f:status":{".":{},"f:apiEnablements":{},"f:conditions":{},"f:kubernetesVersion":{},"f:nodeSummary":{},"f:resourceSummary":{".":{},"f:allocatableModelings":{}}}},"manager":"keelson","operation":"Update","subresource":"status","time":"2026-12-26T12:46:37Z"}]
  name: member1
  resourceVersion: "2096"
  uid: 1cacc5a8-785a-44c4-87ea-b0ed0e82aca8
spec:
  apiEndpoint: https://member1.invalid
  id: 7a1edcfe-dc97-4fb3-b126-13ffcf07bfee
  impersonatorSecretRef:
    name: member1-impersonator
    namespace: karmada-cluster
  resourceModels:
  - grade: 0
    ranges:
    - max: "1"
      min: "0"
      name: cpu
    - max: 4Gi
      min: "0"
      name: memory
  - grade: 1
    ranges:
    - max: "2"
      min: "1"
      name: cpu
    - max: 16Gi
      min: 4Gi
      name: memory
  - grade: 2
    ranges:
    - max: "4"
      min: "2"
      name: cpu
    - max: 32Gi
      min: 16Gi
      name: memory
  - grade: 3
    ranges:
    - max: "8"
      min: "4"
      name: cpu
    - max: 64Gi
      min: 32Gi
      name: memory
  - grade: 4
    ranges:
    - max: "16"
      min: "8"
      name: cpu
    - max: 128Gi
      min: 64Gi
      name: memory
  - grade: 5
    ranges:
    - max: "32"
      min: "16"
      name: cpu
    - max: 256Gi
      min: 128Gi
      name: memory
  - grade: 6
    ranges:
    - max: "64"
      min: "32"
      name: cpu
    - max: 512Gi
      min: 256Gi
      name: memory
  - grade: 7
    ranges:
    - max: "128"
      min: "64"
      name: cpu
    - max: 1Ti
      min: 512Gi
      name: memory
  - grade: 8
    ranges:
    - max: "9223372036854775807"
      min: "128"
      name: cpu
    - max: "9223372036854775807"
      min: 1Ti
      name: memory
  secretRef:
    name: member1
    namespace: karmada-cluster
  syncMode: Push
status:
  apiEnablements: [{"groupVersion":"admissionregistration.k8s.io/v1","resources":[{"kind":"MutatingWebhookConfiguration","name":"mutatingwebhookconfigurations"},{"kind":"ValidatingAdmissionPolicy","name":"validatingadmissionpolicies"},{"kind":"ValidatingAdmissionPolicyBinding","name":"validatingadmissionpolicybindings"},{"kind":"ValidatingWebhookConfiguration","name":"validatingwebhookconfigurations"}]},{"groupVersion":"apiextensions.k8s.io/v1","resources":[{"kind":"CustomResourceDefinition","name":"customresourcedefinitions"}]},{"groupVersion":"apiregistration.k8s.io/v1","resources":[{"kind":"APIService","name":"apiservices"}]},{"groupVersion":"apps/v1","resources":[{"kind":"ControllerRevision","name":"controllerrevisions"},{"kind":"DaemonSet","name":"daemonsets"},{"kind":"Deployment","name":"deployments"},{"kind":"ReplicaSet","name":"replicasets"},{"kind":"StatefulSet","name":"statefulsets"}]},{"groupVersion":"authentication.k8s.io/v1","resources":[{"kind":"SelfSubjectReview","name":"selfsubjectreviews"},{"kind":"TokenReview","name":"tokenreviews"}]},{"groupVersion":"authorization.k8s.io/v1","resources":[{"kind":"LocalSubjectAccessReview","name":"localsubjectaccessreviews"},{"kind":"SelfSubjectAccessReview","name":"selfsubjectaccessreviews"},{"kind":"SelfSubjectRulesReview","name":"selfsubjectrulesreviews"},{"kind":"SubjectAccessReview","name":"subjectaccessreviews"}]},{"groupVersion":"autoscaling/v1","resources":[{"kind":"HorizontalPodAutoscaler","name":"horizontalpodautoscalers"}]},{"groupVersion":"autoscaling/v2","resources":[{"kind":"HorizontalPodAutoscaler","name":"horizontalpodautoscalers"}]},{"groupVersion":"batch/v1","resources":[{"kind":"CronJob","name":"cronjobs"},{"kind":"Job","name":"jobs"}]},{"groupVersion":"certificates.k8s.io/v1","resources":[{"kind":"CertificateSigningRequest","name":"certificatesigningrequests"}]},{"groupVersion":"coordination.k8s.io/v1","resources":[{"kind":"Lease","name":"leases"}]},{"groupVersion":"discovery.k8s.io/v1","resources":[{"kind":"EndpointSlice","name":"endpointslices"}]},{"groupVersion":"events.k8s.io/v1","resources":[{"kind":"Event","name":"events"}]},{"groupVersion":"example.com/v1","resources":[{"kind":"Widget","name":"widgets"}]},{"groupVersion":"flowcontrol.apiserver.k8s.io/v1","resources":[{"kind":"FlowSchema","name":"flowschemas"},{"kind":"PriorityLevelConfiguration","name":"prioritylevelconfigurations"}]},{"groupVersion":"networking.k8s.io/v1","resources":[{"kind":"IngressClass","name":"ingressclasses"},{"kind":"Ingress","name":"ingresses"},{"kind":"IPAddress","name":"ipaddresses"},{"kind":"NetworkPolicy","name":"networkpolicies"},{"kind":"ServiceCIDR","name":"servicecidrs"}]},{"groupVersion":"node.k8s.io/v1","resources":[{"kind":"RuntimeClass","name":"runtimeclasses"}]},{"groupVersion":"policy/v1","resources":[{"kind":"PodDisruptionBudget","name":"poddisruptionbudgets"}]},{"groupVersion":"rbac.authorization.k8s.io/v1","resources":[{"kind":"ClusterRoleBinding","name":"clusterrolebindings"},{"kind":"ClusterRole","name":"clusterroles"},{"kind":"RoleBinding","name":"rolebindings"},{"kind":"Role","name":"roles"}]},{"groupVersion":"resource.k8s.io/v1","resources":[{"kind":"DeviceClass","name":"deviceclasses"},{"kind":"ResourceClaim","name":"resourceclaims"},{"kind":"ResourceClaimTemplate","name":"resourceclaimtemplates"},{"kind":"ResourceSlice","name":"resourceslices"}]},{"groupVersion":"scheduling.k8s.io/v1","resources":[{"kind":"PriorityClass","name":"priorityclasses"}]},{"groupVersion":"storage.k8s.io/v1","resources":[{"kind":"CSIDriver","name":"csidrivers"},{"kind":"CSINode","name":"csinodes"},{"kind":"CSIStorageCapacity","name":"csistoragecapacities"},{"kind":"StorageClass","name":"storageclasses"},{"kind":"VolumeAttachment","name":"volumeattachments"},{"kind":"VolumeAttributesClass","name":"volumeattributesclasses"}]},{"groupVersion":"v1","resources":[{"kind":"Binding","name":"bindings"},{"kind":"ComponentStatus","name":"componentstatuses"},{"kind":"ConfigMap","name":"configmaps"},{"kind":"Endpoints","name":"endpoints"},{"kind":"Event","name":"events"},{"kind":"LimitRange","name":"limitranges"},{"kind":"Namespace","name":"namespaces"},{"kind":"Node","name":"nodes"},{"kind":"PersistentVolumeClaim","name":"persistentvolumeclaims"},{"kind":"PersistentVolume","name":"persistentvolumes"},{"kind":"Pod","name":"pods"},{"kind":"PodTemplate","name":"podtemplates"},{"kind":"ReplicationController","name":"replicationcontrollers"},{"kind":"ResourceQuota","name":"resourcequotas"},{"kind":"Secret","name":"secrets"},{"kind":"ServiceAccount","name":"serviceaccounts"},{"kind":"Service","name":"services"}]}]
  conditions:
  - lastTransitionTime: "2026-12-26T12:46:37Z"
    message: The API server answers.
    reason: ClusterReady
    status: "True"
    type: Ready
  - lastTransitionTime: "2026-12-26T12:46:37Z"
    message: Every API group was read.
    reason: Complete
    status: "True"
    type: CompleteAPIEnablements
  kubernetesVersion: v1.34.3
  nodeSummary: {}
  resourceSummary:
    allocatableModelings:
    - count: 0
      grade: 0
    - count: 0
      grade: 1
    - count: 0
      grade: 2
    - count: 0
      grade: 3
    - count: 0
      grade: 4
    - count: 0
      grade: 5
    - count: 0
      grade: 6
    - count: 0
      grade: 7
    - count: 0
      grade: 8
---
apiVersion: cluster.karmada.io/v1alpha1
kind: Cluster
metadata:
  annotations:
    keelson.dev/enrolled: "true"
  creationTimestamp: "2026-12-26T12:46:37Z"
  finalizers:
  - karmada.io/cluster-controller
  generation: 2
  managedFields: [{"apiVersion":"cluster.karmada.io/v1alpha1","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:annotations":{".":{},"f:keelson.dev/enrolled":{}},"f:finalizers":{".":{},"v:\"karmada.io/cluster-controller\"":{}}},"f:spec":{".":{},"f:apiEndpoint":{},"f:id":{},"f:impersonatorSecretRef":{".":{},"f:name":{},"f:namespace":{}},"f:resourceModels":{},"f:secretRef":{".":{},"f:name":{},"f:namespace":{}},"f:syncMode":{}}},"manager":"keelson","operation":"Update","time":"2026-12-26T12:46:37Z"},{"apiVersion":"cluster.karmada.io/v1alpha1","fieldsType":"FieldsV1","fieldsV1":{"f:status":{".":{},"f:apiEnablements":{},"f:conditions":{},"f:kubernetesVersion":{},"f:nodeSummary":{},"f:resourceSummary":{".":{},"f:allocatableModelings":{}}}},"manager":"keelson","operation":"Update","subresource":"status","time":"2026-12-26T12:46:37Z"}]
  name: member2
  resourceVersion: "2126"
  uid: 700f66ad-2e87-448b-bc29-0f8b84591833
spec:
  apiEndpoint: https://member2.invalid
  id: 8f703296-9cb0-47b4-ab71-37284d7e91c2
  impersonatorSecretRef:
    name: member2-impersonator
    namespace: karmada-cluster
  resourceModels:
  - grade: 0
    ranges:
    - max: "1"
      min: "0"
      name: cpu
    - max: 4Gi
      min: "0"
      name: memory
  - grade: 1
    ranges:
    - max: "2"
      min: "1"
      name: cpu
    - max: 16Gi
      min: 4Gi
      name: memory
  - grade: 2
    ranges:
    - max: "4"
      min: "2"
      name: cpu
    - max: 32Gi
      min: 16Gi
      name: memory
  - grade: 3
    ranges:
    - max: "8"
      min: "4"
      name: cpu
    - max: 64Gi
      min: 32Gi
      name: memory
  - grade: 4
    ranges:
    - max: "16"
      min: "8"
      name: cpu
    - max: 128Gi
      min: 64Gi
      name: memory
  - grade: 5
    ranges:
    - max: "32"
      min: "16"
      name: cpu
    - max: 256Gi
      min: 128Gi
      name: memory
  - grade: 6
    ranges:
    - max: "64"
      min: "32"
      name: cpu
    - max: 512Gi
      min: 256Gi
      name: memory
  - grade: 7
    ranges:
    - max: "128"
      min: "64"
      name: cpu
    - max: 1Ti
      min: 512Gi
      name: memory
  - grade: 8
    ranges:
    - max: "9223372036854775807"
      min: "128"
      name: cpu
    - max: "9223372036854775807"
      min: 1Ti
      name: memory
  secretRef:
    name: member2
    namespace: karmada-cluster
  syncMode: Pull
status:
  apiEnablements: [{"groupVersion":"admissionregistration.k8s.io/v1","resources":[{"kind":"MutatingWebhookConfiguration","name":"mutatingwebhookconfigurations"},{"kind":"ValidatingAdmissionPolicy","name":"validatingadmissionpolicies"},{"kind":"ValidatingAdmissionPolicyBinding","name":"validatingadmissionpolicybindings"},{"kind":"ValidatingWebhookConfiguration","name":"validatingwebhookconfigurations"}]},{"groupVersion":"apiextensions.k8s.io/v1","resources":[{"kind":"CustomResourceDefinition","name":"customresourcedefinitions"}]},{"groupVersion":"apiregistration.k8s.io/v1","resources":[{"kind":"APIService","name":"apiservices"}]},{"groupVersion":"apps/v1","resources":[{"kind":"ControllerRevision","name":"controllerrevisions"},{"kind":"DaemonSet","name":"daemonsets"},{"kind":"Deployment","name":"deployments"},{"kind":"ReplicaSet","name":"replicasets"},{"kind":"StatefulSet","name":"statefulsets"}]},{"groupVersion":"authentication.k8s.io/v1","resources":[{"kind":"SelfSubjectReview","name":"selfsubjectreviews"},{"kind":"TokenReview","name":"tokenreviews"}]},{"groupVersion":"authorization.k8s.io/v1","resources":[{"kind":"LocalSubjectAccessReview","name":"localsubjectaccessreviews"},{"kind":"SelfSubjectAccessReview","name":"selfsubjectaccessreviews"},{"kind":"SelfSubjectRulesReview","name":"selfsubjectrulesreviews"},{"kind":"SubjectAccessReview","name":"subjectaccessreviews"}]},{"groupVersion":"autoscaling/v1","resources":[{"kind":"HorizontalPodAutoscaler","name":"horizontalpodautoscalers"}]},{"groupVersion":"autoscaling/v2","resources":[{"kind":"HorizontalPodAutoscaler","name":"horizontalpodautoscalers"}]},{"groupVersion":"batch/v1","resources":[{"kind":"CronJob","name":"cronjobs"},{"kind":"Job","name":"jobs"}]},{"groupVersion":"certificates.k8s.io/v1","resources":[{"kind":"CertificateSigningRequest","name":"certificatesigningrequests"}]},{"groupVersion":"coordination.k8s.io/v1","resources":[{"kind":"Lease","name":"leases"}]},{"groupVersion":"discovery.k8s.io/v1","resources":[{"kind":"EndpointSlice","name":"endpointslices"}]},{"groupVersion":"events.k8s.io/v1","resources":[{"kind":"Event","name":"events"}]},{"groupVersion":"example.com/v1","resources":[{"kind":"Widget","name":"widgets"}]},{"groupVersion":"flowcontrol.apiserver.k8s.io/v1","resources":[{"kind":"FlowSchema","name":"flowschemas"},{"kind":"PriorityLevelConfiguration","name":"prioritylevelconfigurations"}]},{"groupVersion":"networking.k8s.io/v1","resources":[{"kind":"IngressClass","name":"ingressclasses"},{"kind":"Ingress","name":"ingresses"},{"kind":"IPAddress","name":"ipaddresses"},{"kind":"NetworkPolicy","name":"networkpolicies"},{"kind":"ServiceCIDR","name":"servicecidrs"}]},{"groupVersion":"node.k8s.io/v1","resources":[{"kind":"RuntimeClass","name":"runtimeclasses"}]},{"groupVersion":"policy/v1","resources":[{"kind":"PodDisruptionBudget","name":"poddisruptionbudgets"}]},{"groupVersion":"rbac.authorization.k8s.io/v1","resources":[{"kind":"ClusterRoleBinding","name":"clusterrolebindings"},{"kind":"ClusterRole","name":"clusterroles"},{"kind":"RoleBinding","name":"rolebindings"},{"kind":"Role","name":"roles"}]},{"groupVersion":"resource.k8s.io/v1","resources":[{"kind":"DeviceClass","name":"deviceclasses"},{"kind":"ResourceClaim","name":"resourceclaims"},{"kind":"ResourceClaimTemplate","name":"resourceclaimtemplates"},{"kind":"ResourceSlice","name":"resourceslices"}]},{"groupVersion":"scheduling.k8s.io/v1","resources":[{"kind":"PriorityClass","name":"priorityclasses"}]},{"groupVersion":"storage.k8s.io/v1","resources":[{"kind":"CSIDriver","name":"csidrivers"},{"kind":"CSINode","name":"csinodes"},{"kind":"CSIStorageCapacity","name":"csistoragecapacities"},{"kind":"StorageClass","name":"storageclasses"},{"kind":"VolumeAttachment","name":"volumeattachments"},{"kind":"VolumeAttributesClass","name":"volumeattributesclasses"}]},{"groupVersion":"v1","resources":[{"kind":"Binding","name":"bindings"},{"kind":"ComponentStatus","name":"componentstatuses"},{"kind":"ConfigMap","name":"configmaps"},{"kind":"Endpoints","name":"endpoints"},{"kind":"Event","name":"events"},{"kind":"LimitRange","name":"limitranges"},{"kind":"Namespace","name":"namespaces"},{"kind":"Node","name":"nodes"},{"kind":"PersistentVolumeClaim","name":"persistentvolumeclaims"},{"kind":"PersistentVolume","name":"persistentvolumes"},{"kind":"Pod","name":"pods"},{"kind":"PodTemplate","name":"podtemplates"},{"kind":"ReplicationController","name":"replicationcontrollers"},{"kind":"ResourceQuota","name":"resourcequotas"},{"kind":"Secret","name":"secrets"},{"kind":"ServiceAccount","name":"serviceaccounts"},{"kind":"Service","name":"services"}]}]
  conditions:
  - lastTransitionTime: "2026-12-26T12:46:37Z"
    message: The API server answers.
    reason: ClusterReady
    status: "True"
    type: Ready
  - lastTransitionTime: "2026-12-26T12:46:37Z"
    message: Every API group was read.
    reason: Complete
    status: "True"
    type: CompleteAPIEnablements
  kubernetesVersion: v1.34.3
  nodeSummary: {}
  resourceSummary:
    allocatableModelings:
    - count: 0
      grade: 0
    - count: 0
      grade: 1
    - count: 0
      grade: 2
    - count: 0
      grade: 3
    - count: 0
      grade: 4
    - count: 0
      grade: 5
    - count: 0
      grade: 6
    - count: 0
      grade: 7
    - count: 0
      grade: 8
---
apiVersion: config.karmada.io/v1alpha1
kind: ResourceInterpreterCustomization
metadata:
  creationTimestamp: "2026-12-26T12:46:38Z"
  generation: 1
  managedFields: [{"apiVersion":"config.karmada.io/v1alpha1","fieldsType":"FieldsV1","fieldsV1":{"f:spec":{".":{},"f:customizations":{".":{},"f:replicaResource":{".":{},"f:luaScript":{}},"f:replicaRevision":{".":{},"f:luaScript":{}}},"f:target":{".":{},"f:apiVersion":{},"f:kind":{}}}},"manager":"unknown","operation":"Update","time":"2026-12-26T12:46:38Z"}]
  name: widget
  resourceVersion: "2312"
  uid: 1e602547-55be-4c8e-ab47-df4f445d8248
spec:
  customizations:
    replicaResource:
      luaScript: function GetReplicas(o) return o.spec.size, nil end
    replicaRevision:
      luaScript: function ReviseReplica(o, n) o.spec.size = n return o end
  target:
    apiVersion: example.com/v1
    kind: Widget
---
apiVersion: coordination.k8s.io/v1
kind: Lease
metadata:
  creationTimestamp: "2026-12-26T12:46:37Z"
  managedFields: [{"apiVersion":"coordination.k8s.io/v1","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:ownerReferences":{".":{},"k:{\"uid\":\"700f66ad-2e87-448b-bc29-0f8b84591833\"}":{}}},"f:spec":{"f:holderIdentity":{},"f:leaseDurationSeconds":{},"f:renewTime":{}}},"manager":"keelson","operation":"Update","time":"2026-12-26T12:46:37Z"}]
  name: member2
  namespace: karmada-cluster
  ownerReferences:
  - apiVersion: cluster.karmada.io/v1alpha1
    kind: Cluster
    name: member2
    uid: 700f66ad-2e87-448b-bc29-0f8b84591833
  resourceVersion: "2125"
  uid: df34e2ca-cde5-44fc-afe0-dc9067b92a92
spec:
  holderIdentity: member2
  leaseDurationSeconds: 40
  renewTime: "2026-12-26T12:46:37.591511Z"
---
apiVersion: coordination.k8s.io/v1
kind: Lease
metadata:
  creationTimestamp: "2026-12-26T12:46:34Z"
  managedFields: [{"apiVersion":"coordination.k8s.io/v1","fieldsType":"FieldsV1","fieldsV1":{"f:spec":{"f:leaseTransitions":{}}},"manager":"keelson","operation":"Update","time":"2026-12-26T12:46:34Z"},{"apiVersion":"coordination.k8s.io/v1","fieldsType":"FieldsV1","fieldsV1":{"f:spec":{"f:acquireTime":{},"f:holderIdentity":{},"f:leaseDurationSeconds":{},"f:renewTime":{}}},"manager":"keelson_2087d4ee-51c2-4783-a1ee-37acb84bb469","operation":"Update","time":"2026-12-26T12:46:47Z"}]
  name: karmada-controller-manager
  namespace: karmada-system
  resourceVersion: "2451"
  uid: 73f89a00-e96a-48b8-ae34-585d7e93efd8
spec:
  acquireTime: "2026-12-26T12:46:47.011012Z"
  holderIdentity: ""
  leaseDurationSeconds: 1
  leaseTransitions: 0
  renewTime: "2026-12-26T12:46:47.011012Z"
---
apiVersion: coordination.k8s.io/v1
kind: Lease
metadata:
  creationTimestamp: "2026-12-26T12:46:34Z"
  managedFields: [{"apiVersion":"coordination.k8s.io/v1","fieldsType":"FieldsV1","fieldsV1":{"f:spec":{"f:leaseTransitions":{}}},"manager":"keelson","operation":"Update","time":"2026-12-26T12:46:34Z"},{"apiVersion":"coordination.k8s.io/v1","fieldsType":"FieldsV1","fieldsV1":{"f:spec":{"f:acquireTime":{},"f:holderIdentity":{},"f:leaseDurationSeconds":{},"f:renewTime":{}}},"manager":"keelson_2087d4ee-51c2-4783-a1ee-37acb84bb469","operation":"Update","time":"2026-12-26T12:46:47Z"}]
  name: karmada-scheduler
  namespace: karmada-system
  resourceVersion: "2450"
  uid: 9f0ad24b-4519-4668-b2de-84e0d1fe28b7
spec:
  acquireTime: "2026-12-26T12:46:47.001883Z"
  holderIdentity: ""
  leaseDurationSeconds: 1
  leaseTransitions: 0
  renewTime: "2026-12-26T12:46:47.001883Z"
---
apiVersion: example.com/v1
kind: Widget
metadata:
  annotations:
    propagationpolicy.karmada.io/name: gear
    propagationpolicy.karmada.io/namespace: shop
  creationTimestamp: "2026-12-26T12:46:40Z"
  generation: 1
  labels:
    propagationpolicy.karmada.io/permanent-id: fa0b697f-a750-4bd7-91b0-388529d5b382
  managedFields: [{"apiVersion":"example.com/v1","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:annotations":{".":{},"f:propagationpolicy.karmada.io/name":{},"f:propagationpolicy.karmada.io/namespace":{}},"f:labels":{".":{},"f:propagationpolicy.karmada.io/permanent-id":{}}}},"manager":"keelson","operation":"Update","time":"2026-12-26T12:46:40Z"},{"apiVersion":"example.com/v1","fieldsType":"FieldsV1","fieldsV1":{"f:spec":{".":{},"f:size":{}}},"manager":"unknown","operation":"Update","time":"2026-12-26T12:46:40Z"}]
  name: gear
  namespace: shop
  resourceVersion: "2322"
  uid: 66ee395c-3731-4e57-81d1-970c326c594b
spec:
  size: 6
---
apiVersion: keelson.dev/v1alpha1
kind: RolloutRevision
metadata:
  creationTimestamp: "2026-12-26T12:46:41Z"
  generation: 1
  labels:
    resourcebinding.karmada.io/permanent-id: acd5241b-2016-467a-8c22-7e2b89a596cb
  managedFields: [{"apiVersion":"keelson.dev/v1alpha1","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:labels":{".":{},"f:resourcebinding.karmada.io/permanent-id":{}},"f:ownerReferences":{".":{},"k:{\"uid\":\"adec9a72-2634-4319-8a36-8a565c7a93d5\"}":{}}},"f:spec":{".":{},"f:sizeless":{},"f:template":{".":{},"f:apiVersion":{},"f:kind":{},"f:metadata":{".":{},"f:annotations":{".":{},"f:propagationpolicy.karmada.io/name":{},"f:propagationpolicy.karmada.io/namespace":{}},"f:creationTimestamp":{},"f:generation":{},"f:labels":{".":{},"f:propagationpolicy.karmada.io/permanent-id":{}},"f:name":{},"f:namespace":{},"f:resourceVersion":{},"f:uid":{}},"f:spec":{".":{},"f:progressDeadlineSeconds":{},"f:replicas":{},"f:revisionHistoryLimit":{},"f:selector":{".":{},"f:matchLabels":{".":{},"f:app":{}}},"f:strategy":{".":{},"f:rollingUpdate":{".":{},"f:maxSurge":{},"f:maxUnavailable":{}},"f:type":{}},"f:template":{".":{},"f:metadata":{".":{},"f:labels":{".":{},"f:app":{}}},"f:spec":{".":{},"f:containers":{},"f:dnsPolicy":{},"f:restartPolicy":{},"f:schedulerName":{},"f:securityContext":{},"f:terminationGracePeriodSeconds":{}}}}}}},"manager":"keelson","operation":"Update","time":"2026-12-26T12:46:41Z"}]
  name: staged-deployment-4fdb1f1c16882907
  namespace: shop
  ownerReferences:
  - apiVersion: work.karmada.io/v1alpha2
    blockOwnerDeletion: true
    controller: true
    kind: ResourceBinding
    name: staged-deployment
    uid: adec9a72-2634-4319-8a36-8a565c7a93d5
  resourceVersion: "2402"
  uid: f65a0bb9-fcae-495d-9475-f4c9c59bd267
spec:
  sizeless: true
  template:
    apiVersion: apps/v1
    kind: Deployment
    metadata:
      annotations:
        propagationpolicy.karmada.io/name: staged
        propagationpolicy.karmada.io/namespace: shop
      creationTimestamp: "2026-12-26T12:46:41Z"
      generation: 2
      labels:
        propagationpolicy.karmada.io/permanent-id: 18483280-251b-4cc0-ab04-a8365687aa81
      name: staged
      namespace: shop
      resourceVersion: "2398"
      uid: 15ff9718-44df-4d6e-a934-44bd9ef53fe3
    spec:
      progressDeadlineSeconds: 600
      replicas: 0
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
---
apiVersion: keelson.dev/v1alpha1
kind: RolloutRevision
metadata:
  creationTimestamp: "2026-12-26T12:46:41Z"
  generation: 1
  labels:
    resourcebinding.karmada.io/permanent-id: acd5241b-2016-467a-8c22-7e2b89a596cb
  managedFields: [{"apiVersion":"keelson.dev/v1alpha1","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:labels":{".":{},"f:resourcebinding.karmada.io/permanent-id":{}},"f:ownerReferences":{".":{},"k:{\"uid\":\"adec9a72-2634-4319-8a36-8a565c7a93d5\"}":{}}},"f:spec":{".":{},"f:sizeless":{},"f:template":{".":{},"f:apiVersion":{},"f:kind":{},"f:metadata":{".":{},"f:annotations":{".":{},"f:propagationpolicy.karmada.io/name":{},"f:propagationpolicy.karmada.io/namespace":{}},"f:creationTimestamp":{},"f:generation":{},"f:labels":{".":{},"f:propagationpolicy.karmada.io/permanent-id":{}},"f:name":{},"f:namespace":{},"f:resourceVersion":{},"f:uid":{}},"f:spec":{".":{},"f:progressDeadlineSeconds":{},"f:replicas":{},"f:revisionHistoryLimit":{},"f:selector":{".":{},"f:matchLabels":{".":{},"f:app":{}}},"f:strategy":{".":{},"f:rollingUpdate":{".":{},"f:maxSurge":{},"f:maxUnavailable":{}},"f:type":{}},"f:template":{".":{},"f:metadata":{".":{},"f:labels":{".":{},"f:app":{}}},"f:spec":{".":{},"f:containers":{},"f:dnsPolicy":{},"f:restartPolicy":{},"f:schedulerName":{},"f:securityContext":{},"f:terminationGracePeriodSeconds":{}}}}}}},"manager":"keelson","operation":"Update","time":"2026-12-26T12:46:41Z"}]
  name: staged-deployment-fa06e94d315a3ba3
  namespace: shop
  ownerReferences:
  - apiVersion: work.karmada.io/v1alpha2
    blockOwnerDeletion: true
    controller: true
    kind: ResourceBinding
    name: staged-deployment
    uid: adec9a72-2634-4319-8a36-8a565c7a93d5
  resourceVersion: "2426"
  uid: 1f77c159-077f-41dd-8f18-f73cce3e9fb8
spec:
  sizeless: true
  template:
    apiVersion: apps/v1
    kind: Deployment
    metadata:
      annotations:
        propagationpolicy.karmada.io/name: staged
        propagationpolicy.karmada.io/namespace: shop
      creationTimestamp: "2026-12-26T12:46:41Z"
      generation: 3
      labels:
        propagationpolicy.karmada.io/permanent-id: 18483280-251b-4cc0-ab04-a8365687aa81
      name: staged
      namespace: shop
      resourceVersion: "2424"
      uid: 15ff9718-44df-4d6e-a934-44bd9ef53fe3
    spec:
      progressDeadlineSeconds: 600
      replicas: 0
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
          - image: registry.invalid/shop/app:2.0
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
---
apiVersion: keelson.dev/v1alpha1
kind: RolloutStrategy
metadata:
  creationTimestamp: "2026-12-26T12:46:41Z"
  generation: 1
  managedFields: [{"apiVersion":"keelson.dev/v1alpha1","fieldsType":"FieldsV1","fieldsV1":{"f:spec":{".":{},"f:onFailure":{},"f:progressDeadlineSeconds":{},"f:stages":{}}},"manager":"unknown","operation":"Update","time":"2026-12-26T12:46:41Z"}]
  name: gated
  resourceVersion: "2394"
  uid: 08281d83-9b0e-46aa-ba2e-2c67ca7b781c
spec:
  onFailure: Pause
  progressDeadlineSeconds: 600
  stages:
  - clusters:
      clusterNames:
      - member1
    name: member1
  - approval: true
    clusters:
      clusterNames:
      - member2
    name: member2
---
apiVersion: networking.k8s.io/v1
kind: IPAddress
metadata:
  creationTimestamp: "2026-12-26T12:46:38Z"
  labels:
    ipaddress.kubernetes.io/ip-family: IPv4
    ipaddress.kubernetes.io/managed-by: ipallocator.k8s.io
  managedFields: [{"apiVersion":"networking.k8s.io/v1","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:labels":{".":{},"f:ipaddress.kubernetes.io/ip-family":{},"f:ipaddress.kubernetes.io/managed-by":{}}},"f:spec":{"f:parentRef":{".":{},"f:name":{},"f:namespace":{},"f:resource":{}}}},"manager":"kube-apiserver","operation":"Update","time":"2026-12-26T12:46:38Z"}]
  name: "127.96.102.201"
  resourceVersion: "2246"
  uid: ec5eec78-bb6b-42e9-afb9-78eb2469a8a0
spec:
  parentRef:
    name: front
    namespace: shop
    resource: services
---
apiVersion: policy.karmada.io/v1alpha1
kind: ClusterPropagationPolicy
metadata:
  creationTimestamp: "2026-12-26T12:46:38Z"
  finalizers:
  - karmada.io/cluster-propagation-policy-controller
  generation: 1
  labels:
    clusterpropagationpolicy.karmada.io/permanent-id: 407ec943-a5ea-4fbf-bbd3-542a3d577e55
  managedFields: [{"apiVersion":"policy.karmada.io/v1alpha1","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:finalizers":{".":{},"v:\"karmada.io/cluster-propagation-policy-controller\"":{}},"f:labels":{".":{},"f:clusterpropagationpolicy.karmada.io/permanent-id":{}}}},"manager":"keelson","operation":"Update","time":"2026-12-26T12:46:38Z"},{"apiVersion":"policy.karmada.io/v1alpha1","fieldsType":"FieldsV1","fieldsV1":{"f:spec":{".":{},"f:conflictResolution":{},"f:placement":{".":{},"f:clusterAffinity":{".":{},"f:clusterNames":{}}},"f:preemption":{},"f:priority":{},"f:resourceSelectors":{},"f:schedulerName":{}}},"manager":"unknown","operation":"Update","time":"2026-12-26T12:46:38Z"}]
  name: shop-reader
  resourceVersion: "2279"
  uid: 407ec943-a5ea-4fbf-bbd3-542a3d577e55
spec:
  conflictResolution: Abort
  placement:
    clusterAffinity:
      clusterNames:
      - member1
      - member2
  preemption: Never
  priority: 0
  resourceSelectors:
  - apiVersion: rbac.authorization.k8s.io/v1
    kind: ClusterRole
    name: shop-reader
  schedulerName: default-scheduler
---
apiVersion: policy.karmada.io/v1alpha1
kind: OverridePolicy
metadata:
  creationTimestamp: "2026-12-26T12:46:37Z"
  generation: 1
  managedFields: [{"apiVersion":"policy.karmada.io/v1alpha1","fieldsType":"FieldsV1","fieldsV1":{"f:spec":{".":{},"f:overrideRules":{},"f:resourceSelectors":{}}},"manager":"unknown","operation":"Update","time":"2026-12-26T12:46:37Z"}]
  name: north
  namespace: shop
  resourceVersion: "2133"
  uid: 0d602469-4d18-4efc-87e5-37d1bdf8175c
spec:
  overrideRules:
  - overriders:
      imageOverrider:
      - component: Tag
        operator: replace
        value: 1.0-north
    targetCluster:
      clusterNames:
      - member1
  resourceSelectors:
  - apiVersion: apps/v1
    kind: Deployment
    name: web
    namespace: shop
---
apiVersion: policy.karmada.io/v1alpha1
kind: PropagationPolicy
metadata:
  creationTimestamp: "2026-12-26T12:46:38Z"
  finalizers:
  - karmada.io/propagation-policy-controller
  generation: 1
  labels:
    propagationpolicy.karmada.io/permanent-id: 7b8d9de4-4f95-4cc1-8a06-fa68ef6a47e4
  managedFields: [{"apiVersion":"policy.karmada.io/v1alpha1","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:finalizers":{".":{},"v:\"karmada.io/propagation-policy-controller\"":{}},"f:labels":{".":{},"f:propagationpolicy.karmada.io/permanent-id":{}}}},"manager":"keelson","operation":"Update","time":"2026-12-26T12:46:38Z"},{"apiVersion":"policy.karmada.io/v1alpha1","fieldsType":"FieldsV1","fieldsV1":{"f:spec":{".":{},"f:conflictResolution":{},"f:placement":{".":{},"f:clusterAffinity":{".":{},"f:clusterNames":{}}},"f:preemption":{},"f:priority":{},"f:resourceSelectors":{},"f:schedulerName":{}}},"manager":"unknown","operation":"Update","time":"2026-12-26T12:46:38Z"}]
  name: front
  namespace: shop
  resourceVersion: "2245"
  uid: 7b8d9de4-4f95-4cc1-8a06-fa68ef6a47e4
spec:
  conflictResolution: Abort
  placement:
    clusterAffinity:
      clusterNames:
      - member1
      - member2
  preemption: Never
  priority: 0
  resourceSelectors:
  - apiVersion: v1
    kind: Service
    name: front
    namespace: shop
  schedulerName: default-scheduler
---
apiVersion: policy.karmada.io/v1alpha1
kind: PropagationPolicy
metadata:
  creationTimestamp: "2026-12-26T12:46:38Z"
  finalizers:
  - karmada.io/propagation-policy-controller
  generation: 1
  labels:
    propagationpolicy.karmada.io/permanent-id: fa0b697f-a750-4bd7-91b0-388529d5b382
  managedFields: [{"apiVersion":"policy.karmada.io/v1alpha1","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:finalizers":{".":{},"v:\"karmada.io/propagation-policy-controller\"":{}},"f:labels":{".":{},"f:propagationpolicy.karmada.io/permanent-id":{}}}},"manager":"keelson","operation":"Update","time":"2026-12-26T12:46:38Z"},{"apiVersion":"policy.karmada.io/v1alpha1","fieldsType":"FieldsV1","fieldsV1":{"f:spec":{".":{},"f:conflictResolution":{},"f:placement":{".":{},"f:replicaScheduling":{".":{},"f:replicaDivisionPreference":{},"f:replicaSchedulingType":{},"f:weightPreference":{".":{},"f:staticWeightList":{}}}},"f:preemption":{},"f:priority":{},"f:resourceSelectors":{},"f:schedulerName":{}}},"manager":"unknown","operation":"Update","time":"2026-12-26T12:46:38Z"}]
  name: gear
  namespace: shop
  resourceVersion: "2314"
  uid: fa0b697f-a750-4bd7-91b0-388529d5b382
spec:
  conflictResolution: Abort
  placement:
    replicaScheduling:
      replicaDivisionPreference: Weighted
      replicaSchedulingType: Divided
      weightPreference:
        staticWeightList:
        - targetCluster:
            clusterNames:
            - member1
          weight: 1
        - targetCluster:
            clusterNames:
            - member2
          weight: 2
  preemption: Never
  priority: 0
  resourceSelectors:
  - apiVersion: example.com/v1
    kind: Widget
    name: gear
    namespace: shop
  schedulerName: default-scheduler
---
apiVersion: policy.karmada.io/v1alpha1
kind: PropagationPolicy
metadata:
  creationTimestamp: "2026-12-26T12:46:40Z"
  finalizers:
  - karmada.io/propagation-policy-controller
  generation: 2
  labels:
    propagationpolicy.karmada.io/permanent-id: d483619f-3027-4618-9d78-8720f377c431
  managedFields: [{"apiVersion":"policy.karmada.io/v1alpha1","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:finalizers":{".":{},"v:\"karmada.io/propagation-policy-controller\"":{}},"f:labels":{".":{},"f:propagationpolicy.karmada.io/permanent-id":{}}}},"manager":"keelson","operation":"Update","time":"2026-12-26T12:46:40Z"},{"apiVersion":"policy.karmada.io/v1alpha1","fieldsType":"FieldsV1","fieldsV1":{"f:spec":{".":{},"f:conflictResolution":{},"f:placement":{".":{},"f:clusterAffinity":{".":{},"f:clusterNames":{}}},"f:preemption":{},"f:priority":{},"f:resourceSelectors":{},"f:schedulerName":{}}},"manager":"unknown","operation":"Update","time":"2026-12-26T12:46:41Z"}]
  name: held
  namespace: shop
  resourceVersion: "2373"
  uid: d483619f-3027-4618-9d78-8720f377c431
spec:
  conflictResolution: Abort
  placement:
    clusterAffinity:
      clusterNames:
      - member1
      - membr2
  preemption: Never
  priority: 0
  resourceSelectors:
  - apiVersion: v1
    kind: ConfigMap
    name: held
    namespace: shop
  schedulerName: default-scheduler
---
apiVersion: policy.karmada.io/v1alpha1
kind: PropagationPolicy
metadata:
  annotations:
    keelson.dev/authored-version: 6a8e63e1-e07c-48f7-bdc0-b29ac073e5e0:1:2379
  creationTimestamp: "2026-12-26T12:46:41Z"
  finalizers:
  - karmada.io/propagation-policy-controller
  generation: 2
  labels:
    propagationpolicy.karmada.io/permanent-id: 6a8e63e1-e07c-48f7-bdc0-b29ac073e5e0
  managedFields: [{"apiVersion":"policy.karmada.io/v1alpha1","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:annotations":{".":{},"f:keelson.dev/authored-version":{}},"f:finalizers":{".":{},"v:\"karmada.io/propagation-policy-controller\"":{}},"f:labels":{".":{},"f:propagationpolicy.karmada.io/permanent-id":{}}}},"manager":"keelson","operation":"Update","time":"2026-12-26T12:46:41Z"},{"apiVersion":"policy.karmada.io/v1alpha1","fieldsType":"FieldsV1","fieldsV1":{"f:spec":{".":{},"f:activationPreference":{},"f:conflictResolution":{},"f:placement":{".":{},"f:clusterAffinity":{".":{},"f:clusterNames":{}}},"f:preemption":{},"f:priority":{},"f:resourceSelectors":{},"f:schedulerName":{}}},"manager":"unknown","operation":"Update","time":"2026-12-26T12:46:41Z"}]
  name: lazy
  namespace: shop
  resourceVersion: "2393"
  uid: 6a8e63e1-e07c-48f7-bdc0-b29ac073e5e0
spec:
  activationPreference: Lazy
  conflictResolution: Abort
  placement:
    clusterAffinity:
      clusterNames:
      - member2
  preemption: Never
  priority: 0
  resourceSelectors:
  - apiVersion: v1
    kind: ConfigMap
    name: lazy
    namespace: shop
  schedulerName: default-scheduler
---
apiVersion: policy.karmada.io/v1alpha1
kind: PropagationPolicy
metadata:
  annotations:
    keelson.dev/rollout-strategy: gated
  creationTimestamp: "2026-12-26T12:46:41Z"
  finalizers:
  - karmada.io/propagation-policy-controller
  generation: 1
  labels:
    propagationpolicy.karmada.io/permanent-id: 18483280-251b-4cc0-ab04-a8365687aa81
  managedFields: [{"apiVersion":"policy.karmada.io/v1alpha1","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:finalizers":{".":{},"v:\"karmada.io/propagation-policy-controller\"":{}},"f:labels":{".":{},"f:propagationpolicy.karmada.io/permanent-id":{}}}},"manager":"keelson","operation":"Update","time":"2026-12-26T12:46:41Z"},{"apiVersion":"policy.karmada.io/v1alpha1","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:annotations":{".":{},"f:keelson.dev/rollout-strategy":{}}},"f:spec":{".":{},"f:conflictResolution":{},"f:placement":{".":{},"f:clusterAffinity":{".":{},"f:clusterNames":{}}},"f:preemption":{},"f:priority":{},"f:resourceSelectors":{},"f:schedulerName":{}}},"manager":"unknown","operation":"Update","time":"2026-12-26T12:46:41Z"}]
  name: staged
  namespace: shop
  resourceVersion: "2396"
  uid: 18483280-251b-4cc0-ab04-a8365687aa81
spec:
  conflictResolution: Abort
  placement:
    clusterAffinity:
      clusterNames:
      - member1
      - member2
  preemption: Never
  priority: 0
  resourceSelectors:
  - apiVersion: apps/v1
    kind: Deployment
    name: staged
    namespace: shop
  schedulerName: default-scheduler
---
apiVersion: policy.karmada.io/v1alpha1
kind: PropagationPolicy
metadata:
  creationTimestamp: "2026-12-26T12:46:37Z"
  finalizers:
  - karmada.io/propagation-policy-controller
  generation: 1
  labels:
    propagationpolicy.karmada.io/permanent-id: 2122d8a5-5ab6-4416-8597-ab74d0474e64
  managedFields: [{"apiVersion":"policy.karmada.io/v1alpha1","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:finalizers":{".":{},"v:\"karmada.io/propagation-policy-controller\"":{}},"f:labels":{".":{},"f:propagationpolicy.karmada.io/permanent-id":{}}}},"manager":"keelson","operation":"Update","time":"2026-12-26T12:46:37Z"},{"apiVersion":"policy.karmada.io/v1alpha1","fieldsType":"FieldsV1","fieldsV1":{"f:spec":{".":{},"f:conflictResolution":{},"f:placement":{".":{},"f:replicaScheduling":{".":{},"f:replicaDivisionPreference":{},"f:replicaSchedulingType":{},"f:weightPreference":{".":{},"f:staticWeightList":{}}}},"f:preemption":{},"f:priority":{},"f:propagateDeps":{},"f:resourceSelectors":{},"f:schedulerName":{}}},"manager":"unknown","operation":"Update","time":"2026-12-26T12:46:37Z"}]
  name: web
  namespace: shop
  resourceVersion: "2144"
  uid: 2122d8a5-5ab6-4416-8597-ab74d0474e64
spec:
  conflictResolution: Abort
  placement:
    replicaScheduling:
      replicaDivisionPreference: Weighted
      replicaSchedulingType: Divided
      weightPreference:
        staticWeightList:
        - targetCluster:
            clusterNames:
            - member1
          weight: 2
        - targetCluster:
            clusterNames:
            - member2
          weight: 3
  preemption: Never
  priority: 0
  propagateDeps: true
  resourceSelectors:
  - apiVersion: apps/v1
    kind: Deployment
    name: web
    namespace: shop
  schedulerName: default-scheduler
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  creationTimestamp: "2026-12-26T12:46:37Z"
  labels:
    karmada.io/system: "true"
  managedFields: [{"apiVersion":"rbac.authorization.k8s.io/v1","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:labels":{".":{},"f:karmada.io/system":{}}},"f:roleRef":{},"f:subjects":{}},"manager":"keelson","operation":"Update","time":"2026-12-26T12:46:37Z"}]
  name: system:karmada:agent-bootstrap
  resourceVersion: "2097"
  uid: 7b1ca2ea-5919-4a25-a5ae-4d3d9f286839
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: system:karmada:agent-bootstrap
subjects:
- apiGroup: rbac.authorization.k8s.io
  kind: Group
  name: system:bootstrappers:karmada:default-cluster-token
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  creationTimestamp: "2026-12-26T12:46:37Z"
  managedFields: [{"apiVersion":"rbac.authorization.k8s.io/v1","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:ownerReferences":{".":{},"k:{\"uid\":\"700f66ad-2e87-448b-bc29-0f8b84591833\"}":{}}},"f:roleRef":{},"f:subjects":{}},"manager":"keelson","operation":"Update","time":"2026-12-26T12:46:37Z"}]
  name: system:karmada:member2:agent
  ownerReferences:
  - apiVersion: cluster.karmada.io/v1alpha1
    controller: true
    kind: Cluster
    name: member2
    uid: 700f66ad-2e87-448b-bc29-0f8b84591833
  resourceVersion: "2113"
  uid: 5a3231a1-8a5e-48bc-af67-9de4568cd653
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: system:karmada:member2:agent
subjects:
- apiGroup: rbac.authorization.k8s.io
  kind: User
  name: system:karmada:agent:member2
---
aggregationRule:
  clusterRoleSelectors:
  - matchLabels:
      rbac.authorization.k8s.io/aggregate-to-admin: "true"
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  annotations:
    rbac.authorization.kubernetes.io/autoupdate: "true"
  creationTimestamp: "2026-12-26T12:46:30Z"
  labels:
    kubernetes.io/bootstrapping: rbac-defaults
  managedFields: [{"apiVersion":"rbac.authorization.k8s.io/v1","fieldsType":"FieldsV1","fieldsV1":{"f:rules":{}},"manager":"clusterrole-aggregation-controller","operation":"Apply","time":"2026-12-26T12:46:35Z"},{"apiVersion":"rbac.authorization.k8s.io/v1","fieldsType":"FieldsV1","fieldsV1":{"f:aggregationRule":{".":{},"f:clusterRoleSelectors":{}},"f:metadata":{"f:annotations":{".":{},"f:rbac.authorization.kubernetes.io/autoupdate":{}},"f:labels":{".":{},"f:kubernetes.io/bootstrapping":{}}}},"manager":"kube-apiserver","operation":"Update","time":"2026-12-26T12:46:30Z"}]
  name: admin
  resourceVersion: "2062"
  uid: cca0e5f8-5f28-47d5-96b7-60d9966bc66c
rules:
- apiGroups:
  - ""
  resources:
  - pods/attach
  - pods/exec
  - pods/portforward
  - pods/proxy
  - secrets
  - services/proxy
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - ""
  resources:
  - serviceaccounts
  verbs:
  - impersonate
- apiGroups:
  - ""
  resources:
  - pods
  - pods/attach
  - pods/exec
  - pods/portforward
  - pods/proxy
  verbs:
  - create
  - delete
  - deletecollection
  - patch
  - update
- apiGroups:
  - ""
  resources:
  - pods/eviction
  verbs:
  - create
- apiGroups:
  - ""
  resources:
  - configmaps
  - events
  - persistentvolumeclaims
  - replicationcontrollers
  - replicationcontrollers/scale
  - secrets
  - serviceaccounts
  - services
  - services/proxy
  verbs:
  - create
  - delete
  - deletecollection
  - patch
  - update
- apiGroups:
  - ""
  resources:
  - serviceaccounts/token
  verbs:
  - create
- apiGroups:
  - apps
  resources:
  - daemonsets
  - deployments
  - deployments/rollback
  - deployments/scale
  - replicasets
  - replicasets/scale
  - statefulsets
  - statefulsets/scale
  verbs:
  - create
  - delete
  - deletecollection
  - patch
  - update
- apiGroups:
  - autoscaling
  resources:
  - horizontalpodautoscalers
  verbs:
  - create
  - delete
  - deletecollection
  - patch
  - update
- apiGroups:
  - batch
  resources:
  - cronjobs
  - jobs
  verbs:
  - create
  - delete
  - deletecollection
  - patch
  - update
- apiGroups:
  - extensions
  resources:
  - daemonsets
  - deployments
  - deployments/rollback
  - deployments/scale
  - ingresses
  - networkpolicies
  - replicasets
  - replicasets/scale
  - replicationcontrollers/scale
  verbs:
  - create
  - delete
  - deletecollection
  - patch
  - update
- apiGroups:
  - policy
  resources:
  - poddisruptionbudgets
  verbs:
  - create
  - delete
  - deletecollection
  - patch
  - update
- apiGroups:
  - networking.k8s.io
  resources:
  - ingresses
  - networkpolicies
  verbs:
  - create
  - delete
  - deletecollection
  - patch
  - update
- apiGroups:
  - coordination.k8s.io
  resources:
  - leases
  verbs:
  - create
  - delete
  - deletecollection
  - get
  - list
  - patch
  - update
  - watch
- apiGroups:
  - resource.k8s.io
  resources:
  - resourceclaims
  - resourceclaimtemplates
  verbs:
  - create
  - delete
  - deletecollection
  - patch
  - update
- apiGroups:
  - ""
  resources:
  - configmaps
  - endpoints
  - persistentvolumeclaims
  - persistentvolumeclaims/status
  - pods
  - replicationcontrollers
  - replicationcontrollers/scale
  - serviceaccounts
  - services
  - services/status
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - ""
  resources:
  - bindings
  - events
  - limitranges
  - namespaces/status
  - pods/log
  - pods/status
  - replicationcontrollers/status
  - resourcequotas
  - resourcequotas/status
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - ""
  resources:
  - namespaces
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - discovery.k8s.io
  resources:
  - endpointslices
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - apps
  resources:
  - controllerrevisions
  - daemonsets
  - daemonsets/status
  - deployments
  - deployments/scale
  - deployments/status
  - replicasets
  - replicasets/scale
  - replicasets/status
  - statefulsets
  - statefulsets/scale
  - statefulsets/status
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - autoscaling
  resources:
  - horizontalpodautoscalers
  - horizontalpodautoscalers/status
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - batch
  resources:
  - cronjobs
  - cronjobs/status
  - jobs
  - jobs/status
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - extensions
  resources:
  - daemonsets
  - daemonsets/status
  - deployments
  - deployments/scale
  - deployments/status
  - ingresses
  - ingresses/status
  - networkpolicies
  - replicasets
  - replicasets/scale
  - replicasets/status
  - replicationcontrollers/scale
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - policy
  resources:
  - poddisruptionbudgets
  - poddisruptionbudgets/status
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - networking.k8s.io
  resources:
  - ingresses
  - ingresses/status
  - networkpolicies
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - resource.k8s.io
  resources:
  - resourceclaims
  - resourceclaims/status
  - resourceclaimtemplates
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - authorization.k8s.io
  resources:
  - localsubjectaccessreviews
  verbs:
  - create
- apiGroups:
  - rbac.authorization.k8s.io
  resources:
  - rolebindings
  - roles
  verbs:
  - create
  - delete
  - deletecollection
  - get
  - list
  - patch
  - update
  - watch
---
aggregationRule:
  clusterRoleSelectors:
  - matchLabels:
      rbac.authorization.k8s.io/aggregate-to-edit: "true"
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  annotations:
    rbac.authorization.kubernetes.io/autoupdate: "true"
  creationTimestamp: "2026-12-26T12:46:30Z"
  labels:
    kubernetes.io/bootstrapping: rbac-defaults
    rbac.authorization.k8s.io/aggregate-to-admin: "true"
  managedFields: [{"apiVersion":"rbac.authorization.k8s.io/v1","fieldsType":"FieldsV1","fieldsV1":{"f:rules":{}},"manager":"clusterrole-aggregation-controller","operation":"Apply","time":"2026-12-26T12:46:35Z"},{"apiVersion":"rbac.authorization.k8s.io/v1","fieldsType":"FieldsV1","fieldsV1":{"f:aggregationRule":{".":{},"f:clusterRoleSelectors":{}},"f:metadata":{"f:annotations":{".":{},"f:rbac.authorization.kubernetes.io/autoupdate":{}},"f:labels":{".":{},"f:kubernetes.io/bootstrapping":{},"f:rbac.authorization.k8s.io/aggregate-to-admin":{}}}},"manager":"kube-apiserver","operation":"Update","time":"2026-12-26T12:46:30Z"}]
  name: edit
  resourceVersion: "2061"
  uid: 7c03a542-e8e3-493e-a73d-aa0d5680f4fd
rules:
- apiGroups:
  - ""
  resources:
  - pods/attach
  - pods/exec
  - pods/portforward
  - pods/proxy
  - secrets
  - services/proxy
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - ""
  resources:
  - serviceaccounts
  verbs:
  - impersonate
- apiGroups:
  - ""
  resources:
  - pods
  - pods/attach
  - pods/exec
  - pods/portforward
  - pods/proxy
  verbs:
  - create
  - delete
  - deletecollection
  - patch
  - update
- apiGroups:
  - ""
  resources:
  - pods/eviction
  verbs:
  - create
- apiGroups:
  - ""
  resources:
  - configmaps
  - events
  - persistentvolumeclaims
  - replicationcontrollers
  - replicationcontrollers/scale
  - secrets
  - serviceaccounts
  - services
  - services/proxy
  verbs:
  - create
  - delete
  - deletecollection
  - patch
  - update
- apiGroups:
  - ""
  resources:
  - serviceaccounts/token
  verbs:
  - create
- apiGroups:
  - apps
  resources:
  - daemonsets
  - deployments
  - deployments/rollback
  - deployments/scale
  - replicasets
  - replicasets/scale
  - statefulsets
  - statefulsets/scale
  verbs:
  - create
  - delete
  - deletecollection
  - patch
  - update
- apiGroups:
  - autoscaling
  resources:
  - horizontalpodautoscalers
  verbs:
  - create
  - delete
  - deletecollection
  - patch
  - update
- apiGroups:
  - batch
  resources:
  - cronjobs
  - jobs
  verbs:
  - create
  - delete
  - deletecollection
  - patch
  - update
- apiGroups:
  - extensions
  resources:
  - daemonsets
  - deployments
  - deployments/rollback
  - deployments/scale
  - ingresses
  - networkpolicies
  - replicasets
  - replicasets/scale
  - replicationcontrollers/scale
  verbs:
  - create
  - delete
  - deletecollection
  - patch
  - update
- apiGroups:
  - policy
  resources:
  - poddisruptionbudgets
  verbs:
  - create
  - delete
  - deletecollection
  - patch
  - update
- apiGroups:
  - networking.k8s.io
  resources:
  - ingresses
  - networkpolicies
  verbs:
  - create
  - delete
  - deletecollection
  - patch
  - update
- apiGroups:
  - coordination.k8s.io
  resources:
  - leases
  verbs:
  - create
  - delete
  - deletecollection
  - get
  - list
  - patch
  - update
  - watch
- apiGroups:
  - resource.k8s.io
  resources:
  - resourceclaims
  - resourceclaimtemplates
  verbs:
  - create
  - delete
  - deletecollection
  - patch
  - update
- apiGroups:
  - ""
  resources:
  - configmaps
  - endpoints
  - persistentvolumeclaims
  - persistentvolumeclaims/status
  - pods
  - replicationcontrollers
  - replicationcontrollers/scale
  - serviceaccounts
  - services
  - services/status
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - ""
  resources:
  - bindings
  - events
  - limitranges
  - namespaces/status
  - pods/log
  - pods/status
  - replicationcontrollers/status
  - resourcequotas
  - resourcequotas/status
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - ""
  resources:
  - namespaces
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - discovery.k8s.io
  resources:
  - endpointslices
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - apps
  resources:
  - controllerrevisions
  - daemonsets
  - daemonsets/status
  - deployments
  - deployments/scale
  - deployments/status
  - replicasets
  - replicasets/scale
  - replicasets/status
  - statefulsets
  - statefulsets/scale
  - statefulsets/status
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - autoscaling
  resources:
  - horizontalpodautoscalers
  - horizontalpodautoscalers/status
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - batch
  resources:
  - cronjobs
  - cronjobs/status
  - jobs
  - jobs/status
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - extensions
  resources:
  - daemonsets
  - daemonsets/status
  - deployments
  - deployments/scale
  - deployments/status
  - ingresses
  - ingresses/status
  - networkpolicies
  - replicasets
  - replicasets/scale
  - replicasets/status
  - replicationcontrollers/scale
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - policy
  resources:
  - poddisruptionbudgets
  - poddisruptionbudgets/status
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - networking.k8s.io
  resources:
  - ingresses
  - ingresses/status
  - networkpolicies
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - resource.k8s.io
  resources:
  - resourceclaims
  - resourceclaims/status
  - resourceclaimtemplates
  verbs:
  - get
  - list
  - watch
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  annotations:
    clusterpropagationpolicy.karmada.io/name: shop-reader
  creationTimestamp: "2026-12-26T12:46:38Z"
  labels:
    clusterpropagationpolicy.karmada.io/permanent-id: 407ec943-a5ea-4fbf-bbd3-542a3d577e55
  name: shop-reader
  resourceVersion: "2281"
  uid: dd00dedb-eca2-44e7-9560-1de21c598b20
rules: null
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  creationTimestamp: "2026-12-26T12:46:37Z"
  labels:
    karmada.io/system: "true"
  managedFields: [{"apiVersion":"rbac.authorization.k8s.io/v1","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:labels":{".":{},"f:karmada.io/system":{}}},"f:rules":{}},"manager":"keelson","operation":"Update","time":"2026-12-26T12:46:37Z"}]
  name: system:karmada:agent-bootstrap
  resourceVersion: "2095"
  uid: 30d745d8-01a7-49ba-82f7-485529cba9c9
rules:
- apiGroups:
  - certificates.k8s.io
  resources:
  - certificatesigningrequests
  verbs:
  - create
  - get
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  creationTimestamp: "2026-12-26T12:46:37Z"
  managedFields: [{"apiVersion":"rbac.authorization.k8s.io/v1","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:ownerReferences":{".":{},"k:{\"uid\":\"700f66ad-2e87-448b-bc29-0f8b84591833\"}":{}}},"f:rules":{}},"manager":"keelson","operation":"Update","time":"2026-12-26T12:46:37Z"}]
  name: system:karmada:member2:agent
  ownerReferences:
  - apiVersion: cluster.karmada.io/v1alpha1
    controller: true
    kind: Cluster
    name: member2
    uid: 700f66ad-2e87-448b-bc29-0f8b84591833
  resourceVersion: "2112"
  uid: f40c26c0-4387-4907-b742-603f0d78626a
rules:
- apiGroups:
  - cluster.karmada.io
  resourceNames:
  - member2
  resources:
  - clusters
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - cluster.karmada.io
  resourceNames:
  - member2
  resources:
  - clusters/status
  verbs:
  - get
  - patch
  - update
- apiGroups:
  - ""
  resourceNames:
  - karmada-es-member2
  - karmada-cluster
  - kube-system
  resources:
  - namespaces
  verbs:
  - get
- apiGroups:
  - config.karmada.io
  resources:
  - resourceinterpretercustomizations
  - resourceinterpreterwebhookconfigurations
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - ""
  resources:
  - services
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - certificates.k8s.io
  resources:
  - certificatesigningrequests
  verbs:
  - create
  - get
---
aggregationRule:
  clusterRoleSelectors:
  - matchLabels:
      rbac.authorization.k8s.io/aggregate-to-view: "true"
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  annotations:
    rbac.authorization.kubernetes.io/autoupdate: "true"
  creationTimestamp: "2026-12-26T12:46:30Z"
  labels:
    kubernetes.io/bootstrapping: rbac-defaults
    rbac.authorization.k8s.io/aggregate-to-edit: "true"
  managedFields: [{"apiVersion":"rbac.authorization.k8s.io/v1","fieldsType":"FieldsV1","fieldsV1":{"f:rules":{}},"manager":"clusterrole-aggregation-controller","operation":"Apply","time":"2026-12-26T12:46:35Z"},{"apiVersion":"rbac.authorization.k8s.io/v1","fieldsType":"FieldsV1","fieldsV1":{"f:aggregationRule":{".":{},"f:clusterRoleSelectors":{}},"f:metadata":{"f:annotations":{".":{},"f:rbac.authorization.kubernetes.io/autoupdate":{}},"f:labels":{".":{},"f:kubernetes.io/bootstrapping":{},"f:rbac.authorization.k8s.io/aggregate-to-edit":{}}}},"manager":"kube-apiserver","operation":"Update","time":"2026-12-26T12:46:30Z"}]
  name: view
  resourceVersion: "2058"
  uid: b7159f02-d410-4bba-95be-1686e88e9334
rules:
- apiGroups:
  - ""
  resources:
  - configmaps
  - endpoints
  - persistentvolumeclaims
  - persistentvolumeclaims/status
  - pods
  - replicationcontrollers
  - replicationcontrollers/scale
  - serviceaccounts
  - services
  - services/status
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - ""
  resources:
  - bindings
  - events
  - limitranges
  - namespaces/status
  - pods/log
  - pods/status
  - replicationcontrollers/status
  - resourcequotas
  - resourcequotas/status
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - ""
  resources:
  - namespaces
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - discovery.k8s.io
  resources:
  - endpointslices
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - apps
  resources:
  - controllerrevisions
  - daemonsets
  - daemonsets/status
  - deployments
  - deployments/scale
  - deployments/status
  - replicasets
  - replicasets/scale
  - replicasets/status
  - statefulsets
  - statefulsets/scale
  - statefulsets/status
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - autoscaling
  resources:
  - horizontalpodautoscalers
  - horizontalpodautoscalers/status
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - batch
  resources:
  - cronjobs
  - cronjobs/status
  - jobs
  - jobs/status
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - extensions
  resources:
  - daemonsets
  - daemonsets/status
  - deployments
  - deployments/scale
  - deployments/status
  - ingresses
  - ingresses/status
  - networkpolicies
  - replicasets
  - replicasets/scale
  - replicasets/status
  - replicationcontrollers/scale
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - policy
  resources:
  - poddisruptionbudgets
  - poddisruptionbudgets/status
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - networking.k8s.io
  resources:
  - ingresses
  - ingresses/status
  - networkpolicies
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - resource.k8s.io
  resources:
  - resourceclaims
  - resourceclaims/status
  - resourceclaimtemplates
  verbs:
  - get
  - list
  - watch
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  creationTimestamp: "2026-12-26T12:46:37Z"
  managedFields: [{"apiVersion":"rbac.authorization.k8s.io/v1","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:ownerReferences":{".":{},"k:{\"uid\":\"700f66ad-2e87-448b-bc29-0f8b84591833\"}":{}}},"f:roleRef":{},"f:subjects":{}},"manager":"keelson","operation":"Update","time":"2026-12-26T12:46:37Z"}]
  name: system:karmada:member2:agent-secret
  namespace: karmada-cluster
  ownerReferences:
  - apiVersion: cluster.karmada.io/v1alpha1
    controller: true
    kind: Cluster
    name: member2
    uid: 700f66ad-2e87-448b-bc29-0f8b84591833
  resourceVersion: "2111"
  uid: a28ef10b-1e60-4aba-8bcf-2cd0484135df
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: system:karmada:member2:agent-secret
subjects:
- apiGroup: rbac.authorization.k8s.io
  kind: User
  name: system:karmada:agent:member2
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  creationTimestamp: "2026-12-26T12:46:37Z"
  managedFields: [{"apiVersion":"rbac.authorization.k8s.io/v1","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:ownerReferences":{".":{},"k:{\"uid\":\"700f66ad-2e87-448b-bc29-0f8b84591833\"}":{}}},"f:rules":{}},"manager":"keelson","operation":"Update","time":"2026-12-26T12:46:37Z"}]
  name: system:karmada:member2:agent-secret
  namespace: karmada-cluster
  ownerReferences:
  - apiVersion: cluster.karmada.io/v1alpha1
    controller: true
    kind: Cluster
    name: member2
    uid: 700f66ad-2e87-448b-bc29-0f8b84591833
  resourceVersion: "2110"
  uid: c20cd862-8373-4638-b3c3-7a2c70140ab1
rules:
- apiGroups:
  - coordination.k8s.io
  resourceNames:
  - member2
  resources:
  - leases
  verbs:
  - get
  - list
  - watch
  - patch
  - update
- apiGroups:
  - ""
  resourceNames:
  - member2
  - member2-impersonator
  resources:
  - secrets
  verbs:
  - get
  - list
  - watch
  - patch
  - update
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  creationTimestamp: "2026-12-26T12:46:37Z"
  managedFields: [{"apiVersion":"rbac.authorization.k8s.io/v1","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:ownerReferences":{".":{},"k:{\"uid\":\"700f66ad-2e87-448b-bc29-0f8b84591833\"}":{}}},"f:roleRef":{},"f:subjects":{}},"manager":"keelson","operation":"Update","time":"2026-12-26T12:46:37Z"}]
  name: system:karmada:member2:agent-work
  namespace: karmada-es-member2
  ownerReferences:
  - apiVersion: cluster.karmada.io/v1alpha1
    controller: true
    kind: Cluster
    name: member2
    uid: 700f66ad-2e87-448b-bc29-0f8b84591833
  resourceVersion: "2109"
  uid: d3411e54-3804-4480-aa04-ac12f5432144
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: system:karmada:member2:agent-work
subjects:
- apiGroup: rbac.authorization.k8s.io
  kind: User
  name: system:karmada:agent:member2
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  creationTimestamp: "2026-12-26T12:46:37Z"
  managedFields: [{"apiVersion":"rbac.authorization.k8s.io/v1","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:ownerReferences":{".":{},"k:{\"uid\":\"700f66ad-2e87-448b-bc29-0f8b84591833\"}":{}}},"f:rules":{}},"manager":"keelson","operation":"Update","time":"2026-12-26T12:46:37Z"}]
  name: system:karmada:member2:agent-work
  namespace: karmada-es-member2
  ownerReferences:
  - apiVersion: cluster.karmada.io/v1alpha1
    controller: true
    kind: Cluster
    name: member2
    uid: 700f66ad-2e87-448b-bc29-0f8b84591833
  resourceVersion: "2108"
  uid: 52cba474-2344-4b2e-9322-d455f9ae279d
rules:
- apiGroups:
  - work.karmada.io
  resources:
  - works
  verbs:
  - get
  - list
  - watch
  - patch
  - update
- apiGroups:
  - work.karmada.io
  resources:
  - works/status
  verbs:
  - get
  - patch
  - update
- apiGroups:
  - ""
  resources:
  - events
  verbs:
  - create
  - patch
  - update
---
apiVersion: work.karmada.io/v1alpha1
kind: Work
metadata:
  annotations:
    resourcebinding.karmada.io/name: front-service
    resourcebinding.karmada.io/namespace: shop
    work.karmada.io/conflict-resolution: abort
  creationTimestamp: "2026-12-26T12:46:38Z"
  finalizers:
  - karmada.io/execution-controller
  generation: 1
  labels:
    resourcebinding.karmada.io/permanent-id: 92c823c9-43dd-4d08-9e5c-9ddfc97d97e5
    work.karmada.io/permanent-id: 77bb0b36-b319-465f-928d-616e7f04782a
  managedFields: [{"apiVersion":"work.karmada.io/v1alpha1","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:annotations":{".":{},"f:resourcebinding.karmada.io/name":{},"f:resourcebinding.karmada.io/namespace":{},"f:work.karmada.io/conflict-resolution":{}},"f:finalizers":{".":{},"v:\"karmada.io/execution-controller\"":{}},"f:labels":{".":{},"f:resourcebinding.karmada.io/permanent-id":{},"f:work.karmada.io/permanent-id":{}}},"f:spec":{".":{},"f:preserveResourcesOnDeletion":{},"f:suspendDispatching":{},"f:workload":{".":{},"f:manifests":{}}}},"manager":"keelson","operation":"Update","time":"2026-12-26T12:46:38Z"},{"apiVersion":"work.karmada.io/v1alpha1","fieldsType":"FieldsV1","fieldsV1":{"f:status":{".":{},"f:conditions":{},"f:manifestStatuses":{}}},"manager":"keelson","operation":"Update","subresource":"status","time":"2026-12-26T12:46:38Z"}]
  name: front-57fc6486b9
  namespace: karmada-es-member1
  resourceVersion: "2263"
  uid: 4d15ba4f-905e-4a21-9dad-d63743b353ce
spec:
  preserveResourcesOnDeletion: false
  suspendDispatching: false
  workload:
    manifests:
    - apiVersion: v1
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
          work.karmada.io/namespace: karmada-es-member1
        labels:
          karmada.io/managed: "true"
          propagationpolicy.karmada.io/permanent-id: 7b8d9de4-4f95-4cc1-8a06-fa68ef6a47e4
          resourcebinding.karmada.io/permanent-id: 92c823c9-43dd-4d08-9e5c-9ddfc97d97e5
          work.karmada.io/permanent-id: 77bb0b36-b319-465f-928d-616e7f04782a
        name: front
        namespace: shop
      spec:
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
  conditions:
  - lastTransitionTime: "2026-12-26T12:46:38Z"
    message: The cluster is kept in line with this Work.
    reason: Dispatching
    status: "True"
    type: Dispatching
  - lastTransitionTime: "2026-12-26T12:46:38Z"
    message: Every manifest is in the cluster.
    observedGeneration: 1
    reason: AppliedSuccessful
    status: "True"
    type: Applied
  - lastTransitionTime: "2026-12-26T12:46:38Z"
    message: 071112e5cc2b8028/24ec82af-efeb-46bb-aa64-740fd493b27c/2a1e75e50bd67340
    reason: Digests
    status: "True"
    type: keelson.dev/Recorded
  manifestStatuses:
  - health: Healthy
    identifier:
      kind: Service
      name: front
      namespace: shop
      ordinal: 0
      resource: ""
      version: v1
---
apiVersion: work.karmada.io/v1alpha1
kind: Work
metadata:
  annotations:
    resourcebinding.karmada.io/name: gear-widget
    resourcebinding.karmada.io/namespace: shop
    work.karmada.io/conflict-resolution: abort
  creationTimestamp: "2026-12-26T12:46:40Z"
  finalizers:
  - karmada.io/execution-controller
  generation: 1
  labels:
    resourcebinding.karmada.io/permanent-id: 0a0c07c2-0988-47a5-9c42-f1924097b6fc
    work.karmada.io/permanent-id: b4e6f772-9b95-4389-bd62-f5142a381ff4
  managedFields: [{"apiVersion":"work.karmada.io/v1alpha1","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:annotations":{".":{},"f:resourcebinding.karmada.io/name":{},"f:resourcebinding.karmada.io/namespace":{},"f:work.karmada.io/conflict-resolution":{}},"f:finalizers":{".":{},"v:\"karmada.io/execution-controller\"":{}},"f:labels":{".":{},"f:resourcebinding.karmada.io/permanent-id":{},"f:work.karmada.io/permanent-id":{}}},"f:spec":{".":{},"f:preserveResourcesOnDeletion":{},"f:suspendDispatching":{},"f:workload":{".":{},"f:manifests":{}}}},"manager":"keelson","operation":"Update","time":"2026-12-26T12:46:40Z"},{"apiVersion":"work.karmada.io/v1alpha1","fieldsType":"FieldsV1","fieldsV1":{"f:status":{".":{},"f:conditions":{},"f:manifestStatuses":{}}},"manager":"keelson","operation":"Update","subresource":"status","time":"2026-12-26T12:46:40Z"}]
  name: gear-7958c7fbc8
  namespace: karmada-es-member1
  resourceVersion: "2337"
  uid: 22a9f593-2f60-4c1b-b60d-4771b71c1302
spec:
  preserveResourcesOnDeletion: false
  suspendDispatching: false
  workload:
    manifests:
    - apiVersion: example.com/v1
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
          work.karmada.io/namespace: karmada-es-member1
        labels:
          karmada.io/managed: "true"
          propagationpolicy.karmada.io/permanent-id: fa0b697f-a750-4bd7-91b0-388529d5b382
          resourcebinding.karmada.io/permanent-id: 0a0c07c2-0988-47a5-9c42-f1924097b6fc
          work.karmada.io/permanent-id: b4e6f772-9b95-4389-bd62-f5142a381ff4
        name: gear
        namespace: shop
      spec:
        size: 2
status:
  conditions:
  - lastTransitionTime: "2026-12-26T12:46:40Z"
    message: The cluster is kept in line with this Work.
    reason: Dispatching
    status: "True"
    type: Dispatching
  - lastTransitionTime: "2026-12-26T12:46:40Z"
    message: Every manifest is in the cluster.
    observedGeneration: 1
    reason: AppliedSuccessful
    status: "True"
    type: Applied
  - lastTransitionTime: "2026-12-26T12:46:40Z"
    message: e3530c7d4a2a6b0a/0b02581a-0608-4393-aae4-6c6b0afa9476/b759180ae70de193
    reason: Digests
    status: "True"
    type: keelson.dev/Recorded
  manifestStatuses:
  - health: Healthy
    identifier:
      group: example.com
      kind: Widget
      name: gear
      namespace: shop
      ordinal: 0
      resource: ""
      version: v1
---
apiVersion: work.karmada.io/v1alpha1
kind: Work
metadata:
  annotations:
    resourcebinding.karmada.io/name: held-configmap
    resourcebinding.karmada.io/namespace: shop
    work.karmada.io/conflict-resolution: abort
  creationTimestamp: "2026-12-26T12:46:41Z"
  finalizers:
  - karmada.io/execution-controller
  generation: 1
  labels:
    resourcebinding.karmada.io/permanent-id: 2619745b-cdfb-4841-87db-06e725df6c3c
    work.karmada.io/permanent-id: 630efbd1-c661-4193-b094-b07bb359a32d
  managedFields: [{"apiVersion":"work.karmada.io/v1alpha1","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:annotations":{".":{},"f:resourcebinding.karmada.io/name":{},"f:resourcebinding.karmada.io/namespace":{},"f:work.karmada.io/conflict-resolution":{}},"f:finalizers":{".":{},"v:\"karmada.io/execution-controller\"":{}},"f:labels":{".":{},"f:resourcebinding.karmada.io/permanent-id":{},"f:work.karmada.io/permanent-id":{}}},"f:spec":{".":{},"f:preserveResourcesOnDeletion":{},"f:suspendDispatching":{},"f:workload":{".":{},"f:manifests":{}}}},"manager":"keelson","operation":"Update","time":"2026-12-26T12:46:41Z"},{"apiVersion":"work.karmada.io/v1alpha1","fieldsType":"FieldsV1","fieldsV1":{"f:status":{".":{},"f:conditions":{},"f:manifestStatuses":{}}},"manager":"keelson","operation":"Update","subresource":"status","time":"2026-12-26T12:46:41Z"}]
  name: held-5c8f56ff8b
  namespace: karmada-es-member1
  resourceVersion: "2367"
  uid: 929ff3db-c820-4d5d-a23f-0839c07cdefa
spec:
  preserveResourcesOnDeletion: false
  suspendDispatching: false
  workload:
    manifests:
    - apiVersion: v1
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
          work.karmada.io/namespace: karmada-es-member1
        labels:
          karmada.io/managed: "true"
          propagationpolicy.karmada.io/permanent-id: d483619f-3027-4618-9d78-8720f377c431
          resourcebinding.karmada.io/permanent-id: 2619745b-cdfb-4841-87db-06e725df6c3c
          work.karmada.io/permanent-id: 630efbd1-c661-4193-b094-b07bb359a32d
        name: held
        namespace: shop
status:
  conditions:
  - lastTransitionTime: "2026-12-26T12:46:41Z"
    message: The cluster is kept in line with this Work.
    reason: Dispatching
    status: "True"
    type: Dispatching
  - lastTransitionTime: "2026-12-26T12:46:41Z"
    message: Every manifest is in the cluster.
    observedGeneration: 1
    reason: AppliedSuccessful
    status: "True"
    type: Applied
  - lastTransitionTime: "2026-12-26T12:46:41Z"
    message: 3dabf5dd727bfc94/a0ad33b6-6841-45c4-8161-93161cacfc26/27669ddb96f1f1b8
    reason: Digests
    status: "True"
    type: keelson.dev/Recorded
  manifestStatuses:
  - health: Healthy
    identifier:
      kind: ConfigMap
      name: held
      namespace: shop
      ordinal: 0
      resource: ""
      version: v1
---
apiVersion: work.karmada.io/v1alpha1
kind: Work
metadata:
  annotations:
    resourcebinding.karmada.io/name: lazy-configmap
    resourcebinding.karmada.io/namespace: shop
    work.karmada.io/conflict-resolution: abort
  creationTimestamp: "2026-12-26T12:46:41Z"
  finalizers:
  - karmada.io/execution-controller
  generation: 1
  labels:
    resourcebinding.karmada.io/permanent-id: 7e010218-e7cf-4475-98d4-0ccb639c5976
    work.karmada.io/permanent-id: c2c5a6eb-adf6-41d3-bf57-1a0c1d58781c
  managedFields: [{"apiVersion":"work.karmada.io/v1alpha1","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:annotations":{".":{},"f:resourcebinding.karmada.io/name":{},"f:resourcebinding.karmada.io/namespace":{},"f:work.karmada.io/conflict-resolution":{}},"f:finalizers":{".":{},"v:\"karmada.io/execution-controller\"":{}},"f:labels":{".":{},"f:resourcebinding.karmada.io/permanent-id":{},"f:work.karmada.io/permanent-id":{}}},"f:spec":{".":{},"f:preserveResourcesOnDeletion":{},"f:suspendDispatching":{},"f:workload":{".":{},"f:manifests":{}}}},"manager":"keelson","operation":"Update","time":"2026-12-26T12:46:41Z"},{"apiVersion":"work.karmada.io/v1alpha1","fieldsType":"FieldsV1","fieldsV1":{"f:status":{".":{},"f:conditions":{},"f:manifestStatuses":{}}},"manager":"keelson","operation":"Update","subresource":"status","time":"2026-12-26T12:46:41Z"}]
  name: lazy-f57cb7695
  namespace: karmada-es-member1
  resourceVersion: "2389"
  uid: 4d060e73-bfa2-4f99-9bc9-e68091a26a15
spec:
  preserveResourcesOnDeletion: false
  suspendDispatching: false
  workload:
    manifests:
    - apiVersion: v1
      data:
        edition: "1"
      kind: ConfigMap
      metadata:
        annotations:
          propagationpolicy.karmada.io/name: lazy
          propagationpolicy.karmada.io/namespace: shop
          resourcebinding.karmada.io/name: lazy-configmap
          resourcebinding.karmada.io/namespace: shop
          resourcetemplate.karmada.io/managed-annotations: >-
            propagationpolicy.karmada.io/name,propagationpolicy.karmada.io/namespace,resourcebinding.karmada.io/name,resourcebinding.karmada.io/namespace,resourcetemplate.karmada.io/managed-annotations,resourcetemplate.karmada.io/managed-labels,resourcetemplate.karmada.io/uid,work.karmada.io/conflict-resolution,work.karmada.io/name,work.karmada.io/namespace
          resourcetemplate.karmada.io/managed-labels: >-
            karmada.io/managed,propagationpolicy.karmada.io/permanent-id,resourcebinding.karmada.io/permanent-id,work.karmada.io/permanent-id
          resourcetemplate.karmada.io/uid: 0ce7c956-bc4a-4f9d-b47a-89f84a273f77
          work.karmada.io/conflict-resolution: abort
          work.karmada.io/name: lazy-f57cb7695
          work.karmada.io/namespace: karmada-es-member1
        labels:
          karmada.io/managed: "true"
          propagationpolicy.karmada.io/permanent-id: 6a8e63e1-e07c-48f7-bdc0-b29ac073e5e0
          resourcebinding.karmada.io/permanent-id: 7e010218-e7cf-4475-98d4-0ccb639c5976
          work.karmada.io/permanent-id: c2c5a6eb-adf6-41d3-bf57-1a0c1d58781c
        name: lazy
        namespace: shop
status:
  conditions:
  - lastTransitionTime: "2026-12-26T12:46:41Z"
    message: The cluster is kept in line with this Work.
    reason: Dispatching
    status: "True"
    type: Dispatching
  - lastTransitionTime: "2026-12-26T12:46:41Z"
    message: Every manifest is in the cluster.
    observedGeneration: 1
    reason: AppliedSuccessful
    status: "True"
    type: Applied
  - lastTransitionTime: "2026-12-26T12:46:41Z"
    message: 4056f6abb3b63123/e2309ca6-0f9a-46c3-9078-bf0cd3dad116/6793cf1d2ed4adb6
    reason: Digests
    status: "True"
    type: keelson.dev/Recorded
  manifestStatuses:
  - health: Healthy
    identifier:
      kind: ConfigMap
      name: lazy
      namespace: shop
      ordinal: 0
      resource: ""
      version: v1
---
apiVersion: work.karmada.io/v1alpha1
kind: Work
metadata:
  annotations:
    resourcebinding.karmada.io/name: settings-configmap
    resourcebinding.karmada.io/namespace: shop
    work.karmada.io/conflict-resolution: abort
  creationTimestamp: "2026-12-26T12:46:37Z"
  finalizers:
  - karmada.io/execution-controller
  generation: 1
  labels:
    resourcebinding.karmada.io/permanent-id: 6f7fbe62-65e9-4dc4-a3d8-c1781ec7cd06
    work.karmada.io/permanent-id: 57d24ce0-ac0f-4cdb-992a-4bfafe29d0f6
  managedFields: [{"apiVersion":"work.karmada.io/v1alpha1","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:annotations":{".":{},"f:resourcebinding.karmada.io/name":{},"f:resourcebinding.karmada.io/namespace":{},"f:work.karmada.io/conflict-resolution":{}},"f:finalizers":{".":{},"v:\"karmada.io/execution-controller\"":{}},"f:labels":{".":{},"f:resourcebinding.karmada.io/permanent-id":{},"f:work.karmada.io/permanent-id":{}}},"f:spec":{".":{},"f:preserveResourcesOnDeletion":{},"f:suspendDispatching":{},"f:workload":{".":{},"f:manifests":{}}}},"manager":"keelson","operation":"Update","time":"2026-12-26T12:46:37Z"},{"apiVersion":"work.karmada.io/v1alpha1","fieldsType":"FieldsV1","fieldsV1":{"f:status":{".":{},"f:conditions":{},"f:manifestStatuses":{}}},"manager":"keelson","operation":"Update","subresource":"status","time":"2026-12-26T12:46:37Z"}]
  name: settings-5bcb6f9b88
  namespace: karmada-es-member1
  resourceVersion: "2175"
  uid: 77e4bf4d-676d-48bf-a2fc-099b0437de53
spec:
  preserveResourcesOnDeletion: false
  suspendDispatching: false
  workload:
    manifests:
    - apiVersion: v1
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
          work.karmada.io/namespace: karmada-es-member1
        labels:
          karmada.io/managed: "true"
          resourcebinding.karmada.io/permanent-id: 6f7fbe62-65e9-4dc4-a3d8-c1781ec7cd06
          work.karmada.io/permanent-id: 57d24ce0-ac0f-4cdb-992a-4bfafe29d0f6
        name: settings
        namespace: shop
status:
  conditions:
  - lastTransitionTime: "2026-12-26T12:46:37Z"
    message: The cluster is kept in line with this Work.
    reason: Dispatching
    status: "True"
    type: Dispatching
  - lastTransitionTime: "2026-12-26T12:46:37Z"
    message: Every manifest is in the cluster.
    observedGeneration: 1
    reason: AppliedSuccessful
    status: "True"
    type: Applied
  - lastTransitionTime: "2026-12-26T12:46:37Z"
    message: ebc7bc5fdc7fe835/5583bef9-19ca-4def-94c8-3604958e333e/2112a2e48846607f
    reason: Digests
    status: "True"
    type: keelson.dev/Recorded
  manifestStatuses:
  - health: Healthy
    identifier:
      kind: ConfigMap
      name: settings
      namespace: shop
      ordinal: 0
      resource: ""
      version: v1
---
apiVersion: work.karmada.io/v1alpha1
kind: Work
metadata:
  creationTimestamp: "2026-12-26T12:46:37Z"
  finalizers:
  - karmada.io/execution-controller
  generation: 1
  labels:
    work.karmada.io/permanent-id: 46da463b-3406-4c36-b42e-9d9d5aac7b6f
  managedFields: [{"apiVersion":"work.karmada.io/v1alpha1","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:finalizers":{".":{},"v:\"karmada.io/execution-controller\"":{}},"f:labels":{".":{},"f:work.karmada.io/permanent-id":{}},"f:ownerReferences":{".":{},"k:{\"uid\":\"ad2a3d28-22aa-4f74-87b8-2ca0f2e7b906\"}":{}}},"f:spec":{".":{},"f:workload":{".":{},"f:manifests":{}}}},"manager":"keelson","operation":"Update","time":"2026-12-26T12:46:37Z"},{"apiVersion":"work.karmada.io/v1alpha1","fieldsType":"FieldsV1","fieldsV1":{"f:status":{".":{},"f:conditions":{},"f:manifestStatuses":{}}},"manager":"keelson","operation":"Update","subresource":"status","time":"2026-12-26T12:46:37Z"}]
  name: shop-55c4c4674c
  namespace: karmada-es-member1
  ownerReferences:
  - apiVersion: v1
    blockOwnerDeletion: true
    controller: true
    kind: Namespace
    name: shop
    uid: ad2a3d28-22aa-4f74-87b8-2ca0f2e7b906
  resourceVersion: "2134"
  uid: c2781026-cbec-4932-9519-3dfd33f227e8
spec:
  workload:
    manifests:
    - apiVersion: v1
      kind: Namespace
      metadata:
        annotations:
          resourcetemplate.karmada.io/managed-annotations: >-
            resourcetemplate.karmada.io/managed-annotations,resourcetemplate.karmada.io/managed-labels,resourcetemplate.karmada.io/uid,work.karmada.io/name,work.karmada.io/namespace
          resourcetemplate.karmada.io/managed-labels: karmada.io/managed,kubernetes.io/metadata.name,work.karmada.io/permanent-id
          resourcetemplate.karmada.io/uid: ad2a3d28-22aa-4f74-87b8-2ca0f2e7b906
          work.karmada.io/name: shop-55c4c4674c
          work.karmada.io/namespace: karmada-es-member1
        labels:
          karmada.io/managed: "true"
          kubernetes.io/metadata.name: shop
          work.karmada.io/permanent-id: 46da463b-3406-4c36-b42e-9d9d5aac7b6f
        name: shop
      spec:
        finalizers:
        - kubernetes
status:
  conditions:
  - lastTransitionTime: "2026-12-26T12:46:37Z"
    message: The cluster is kept in line with this Work.
    reason: Dispatching
    status: "True"
    type: Dispatching
  - lastTransitionTime: "2026-12-26T12:46:37Z"
    message: Every manifest is in the cluster.
    observedGeneration: 1
    reason: AppliedSuccessful
    status: "True"
    type: Applied
  - lastTransitionTime: "2026-12-26T12:46:37Z"
    message: 6784809c38a2fbe9/620ae71f-420d-4eb2-9360-de386534f352/7483f775eb8b5955
    reason: Digests
    status: "True"
    type: keelson.dev/Recorded
  manifestStatuses:
  - health: Healthy
    identifier:
      kind: Namespace
      name: shop
      ordinal: 0
      resource: ""
      version: v1
    status:
      phase: Active
---
apiVersion: work.karmada.io/v1alpha1
kind: Work
metadata:
  annotations:
    clusterresourcebinding.karmada.io/name: shop-reader-clusterrole
    work.karmada.io/conflict-resolution: abort
  creationTimestamp: "2026-12-26T12:46:38Z"
  finalizers:
  - karmada.io/execution-controller
  generation: 1
  labels:
    clusterresourcebinding.karmada.io/permanent-id: 17459e75-d181-4e27-80d9-884496d54e7f
    work.karmada.io/permanent-id: e733d66b-80f1-422c-a2e0-7cbc9e14c8e9
  managedFields: [{"apiVersion":"work.karmada.io/v1alpha1","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:annotations":{".":{},"f:clusterresourcebinding.karmada.io/name":{},"f:work.karmada.io/conflict-resolution":{}},"f:finalizers":{".":{},"v:\"karmada.io/execution-controller\"":{}},"f:labels":{".":{},"f:clusterresourcebinding.karmada.io/permanent-id":{},"f:work.karmada.io/permanent-id":{}}},"f:spec":{".":{},"f:preserveResourcesOnDeletion":{},"f:suspendDispatching":{},"f:workload":{".":{},"f:manifests":{}}}},"manager":"keelson","operation":"Update","time":"2026-12-26T12:46:38Z"},{"apiVersion":"work.karmada.io/v1alpha1","fieldsType":"FieldsV1","fieldsV1":{"f:status":{".":{},"f:conditions":{},"f:manifestStatuses":{}}},"manager":"keelson","operation":"Update","subresource":"status","time":"2026-12-26T12:46:38Z"}]
  name: shop-reader-69b9bb545b
  namespace: karmada-es-member1
  resourceVersion: "2295"
  uid: d3cbb38a-103d-4aa3-83ca-4634d5f3fc3b
spec:
  preserveResourcesOnDeletion: false
  suspendDispatching: false
  workload:
    manifests:
    - apiVersion: rbac.authorization.k8s.io/v1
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
          work.karmada.io/namespace: karmada-es-member1
        labels:
          clusterpropagationpolicy.karmada.io/permanent-id: 407ec943-a5ea-4fbf-bbd3-542a3d577e55
          clusterresourcebinding.karmada.io/permanent-id: 17459e75-d181-4e27-80d9-884496d54e7f
          karmada.io/managed: "true"
          work.karmada.io/permanent-id: e733d66b-80f1-422c-a2e0-7cbc9e14c8e9
        name: shop-reader
      rules: null
status:
  conditions:
  - lastTransitionTime: "2026-12-26T12:46:38Z"
    message: The cluster is kept in line with this Work.
    reason: Dispatching
    status: "True"
    type: Dispatching
  - lastTransitionTime: "2026-12-26T12:46:38Z"
    message: Every manifest is in the cluster.
    observedGeneration: 1
    reason: AppliedSuccessful
    status: "True"
    type: Applied
  - lastTransitionTime: "2026-12-26T12:46:38Z"
    message: 3f5c5e8063ad0f8f/e96dedd3-e292-4b07-9145-ee78f448769f/dac66add3d0f16c2
    reason: Digests
    status: "True"
    type: keelson.dev/Recorded
  manifestStatuses:
  - health: Healthy
    identifier:
      group: rbac.authorization.k8s.io
      kind: ClusterRole
      name: shop-reader
      ordinal: 0
      resource: ""
      version: v1
---
apiVersion: work.karmada.io/v1alpha1
kind: Work
metadata:
  annotations:
    resourcebinding.karmada.io/name: staged-deployment
    resourcebinding.karmada.io/namespace: shop
    work.karmada.io/conflict-resolution: abort
  creationTimestamp: "2026-12-26T12:46:41Z"
  finalizers:
  - karmada.io/execution-controller
  generation: 2
  labels:
    resourcebinding.karmada.io/permanent-id: acd5241b-2016-467a-8c22-7e2b89a596cb
    work.karmada.io/permanent-id: 83c4bbb6-1f60-4da2-a76f-64ccfa7c5615
  name: staged-84699df466
  namespace: karmada-es-member1
  resourceVersion: "2435"
  uid: 4e652712-d6b3-4fdd-96c1-90e0ea659ee0
spec:
  preserveResourcesOnDeletion: false
  suspendDispatching: false
  workload:
    manifests:
    - apiVersion: apps/v1
      kind: Deployment
      metadata:
        annotations:
          propagationpolicy.karmada.io/name: staged
          propagationpolicy.karmada.io/namespace: shop
          resourcebinding.karmada.io/name: staged-deployment
          resourcebinding.karmada.io/namespace: shop
          resourcetemplate.karmada.io/generation: "3"
          resourcetemplate.karmada.io/managed-annotations: >-
            propagationpolicy.karmada.io/name,propagationpolicy.karmada.io/namespace,resourcebinding.karmada.io/name,resourcebinding.karmada.io/namespace,resourcetemplate.karmada.io/generation,resourcetemplate.karmada.io/managed-annotations,resourcetemplate.karmada.io/managed-labels,resourcetemplate.karmada.io/uid,work.karmada.io/conflict-resolution,work.karmada.io/name,work.karmada.io/namespace
          resourcetemplate.karmada.io/managed-labels: >-
            karmada.io/managed,propagationpolicy.karmada.io/permanent-id,resourcebinding.karmada.io/permanent-id,work.karmada.io/permanent-id
          resourcetemplate.karmada.io/uid: 15ff9718-44df-4d6e-a934-44bd9ef53fe3
          work.karmada.io/conflict-resolution: abort
          work.karmada.io/name: staged-84699df466
          work.karmada.io/namespace: karmada-es-member1
        labels:
          karmada.io/managed: "true"
          propagationpolicy.karmada.io/permanent-id: 18483280-251b-4cc0-ab04-a8365687aa81
          resourcebinding.karmada.io/permanent-id: acd5241b-2016-467a-8c22-7e2b89a596cb
          work.karmada.io/permanent-id: 83c4bbb6-1f60-4da2-a76f-64ccfa7c5615
        name: staged
        namespace: shop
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
            - image: registry.invalid/shop/app:2.0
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
  conditions:
  - lastTransitionTime: "2026-12-26T12:46:41Z"
    message: The cluster is kept in line with this Work.
    reason: Dispatching
    status: "True"
    type: Dispatching
  - lastTransitionTime: "2026-12-26T12:46:41Z"
    message: Every manifest is in the cluster.
    observedGeneration: 2
    reason: AppliedSuccessful
    status: "True"
    type: Applied
  - lastTransitionTime: "2026-12-26T12:46:41Z"
    message: 674965be79f89daf/f25d6fd2-4a09-4baa-beea-4bc0fdf1bc64/137d6888302772a8
    reason: Digests
    status: "True"
    type: keelson.dev/Recorded
  manifestStatuses:
  - health: Healthy
    identifier:
      group: apps
      kind: Deployment
      name: staged
      namespace: shop
      ordinal: 0
      resource: ""
      version: v1
    status:
      availableReplicas: 2
      generation: 2
      observedGeneration: 2
      readyReplicas: 2
      replicas: 2
      resourceTemplateGeneration: 3
      specReplicas: 2
      updatedReplicas: 2
---
apiVersion: work.karmada.io/v1alpha1
kind: Work
metadata:
  annotations:
    policy.karmada.io/applied-overrides: "[{\"policyName\":\"north\",\"overriders\":{\"imageOverrider\":[{\"component\":\"Tag\",\"operator\":\"replace\",\"value\":\"1.0-north\"}]}}]"
    resourcebinding.karmada.io/name: web-deployment
    resourcebinding.karmada.io/namespace: shop
    work.karmada.io/conflict-resolution: abort
  creationTimestamp: "2026-12-26T12:46:37Z"
  finalizers:
  - karmada.io/execution-controller
  generation: 1
  labels:
    resourcebinding.karmada.io/permanent-id: e90200a7-843c-4eaa-a755-23eeaaec7f23
    work.karmada.io/permanent-id: e88286ef-7f7a-4e23-8f17-0befbb00666c
  managedFields: [{"apiVersion":"work.karmada.io/v1alpha1","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:annotations":{".":{},"f:policy.karmada.io/applied-overrides":{},"f:resourcebinding.karmada.io/name":{},"f:resourcebinding.karmada.io/namespace":{},"f:work.karmada.io/conflict-resolution":{}},"f:finalizers":{".":{},"v:\"karmada.io/execution-controller\"":{}},"f:labels":{".":{},"f:resourcebinding.karmada.io/permanent-id":{},"f:work.karmada.io/permanent-id":{}}},"f:spec":{".":{},"f:preserveResourcesOnDeletion":{},"f:suspendDispatching":{},"f:workload":{".":{},"f:manifests":{}}}},"manager":"keelson","operation":"Update","time":"2026-12-26T12:46:37Z"},{"apiVersion":"work.karmada.io/v1alpha1","fieldsType":"FieldsV1","fieldsV1":{"f:status":{".":{},"f:conditions":{},"f:manifestStatuses":{}}},"manager":"keelson","operation":"Update","subresource":"status","time":"2026-12-26T12:46:38Z"}]
  name: web-56d6c779bb
  namespace: karmada-es-member1
  resourceVersion: "2239"
  uid: e7fb2e39-3290-4e5d-856a-7a3ee63ff1c0
spec:
  preserveResourcesOnDeletion: false
  suspendDispatching: false
  workload:
    manifests:
    - apiVersion: apps/v1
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
          work.karmada.io/namespace: karmada-es-member1
        labels:
          karmada.io/managed: "true"
          propagationpolicy.karmada.io/permanent-id: 2122d8a5-5ab6-4416-8597-ab74d0474e64
          resourcebinding.karmada.io/permanent-id: e90200a7-843c-4eaa-a755-23eeaaec7f23
          work.karmada.io/permanent-id: e88286ef-7f7a-4e23-8f17-0befbb00666c
        name: web
        namespace: shop
      spec:
        progressDeadlineSeconds: 600
        replicas: 2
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
            - image: registry.invalid/shop/app:1.0-north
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
  conditions:
  - lastTransitionTime: "2026-12-26T12:46:37Z"
    message: The cluster is kept in line with this Work.
    reason: Dispatching
    status: "True"
    type: Dispatching
  - lastTransitionTime: "2026-12-26T12:46:37Z"
    message: Every manifest is in the cluster.
    observedGeneration: 1
    reason: AppliedSuccessful
    status: "True"
    type: Applied
  - lastTransitionTime: "2026-12-26T12:46:37Z"
    message: 063a0d48c8880d4d/f5fed4ec-eb62-421a-a74a-06b4ac99f362/ec76ccf32c7fb934
    reason: Digests
    status: "True"
    type: keelson.dev/Recorded
  manifestStatuses:
  - health: Healthy
    identifier:
      group: apps
      kind: Deployment
      name: web
      namespace: shop
      ordinal: 0
      resource: ""
      version: v1
    status:
      availableReplicas: 2
      generation: 1
      observedGeneration: 1
      readyReplicas: 2
      replicas: 2
      resourceTemplateGeneration: 2
      specReplicas: 2
      updatedReplicas: 2
---
apiVersion: work.karmada.io/v1alpha1
kind: Work
metadata:
  annotations:
    resourcebinding.karmada.io/name: web-serviceaccount
    resourcebinding.karmada.io/namespace: shop
    work.karmada.io/conflict-resolution: abort
  creationTimestamp: "2026-12-26T12:46:37Z"
  finalizers:
  - karmada.io/execution-controller
  generation: 1
  labels:
    resourcebinding.karmada.io/permanent-id: 7bf1cec4-5b34-491d-b192-f6f8ac7a17fa
    work.karmada.io/permanent-id: fea16dc3-b235-43a7-be0e-a1feb40baf0f
  managedFields: [{"apiVersion":"work.karmada.io/v1alpha1","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:annotations":{".":{},"f:resourcebinding.karmada.io/name":{},"f:resourcebinding.karmada.io/namespace":{},"f:work.karmada.io/conflict-resolution":{}},"f:finalizers":{".":{},"v:\"karmada.io/execution-controller\"":{}},"f:labels":{".":{},"f:resourcebinding.karmada.io/permanent-id":{},"f:work.karmada.io/permanent-id":{}}},"f:spec":{".":{},"f:preserveResourcesOnDeletion":{},"f:suspendDispatching":{},"f:workload":{".":{},"f:manifests":{}}}},"manager":"keelson","operation":"Update","time":"2026-12-26T12:46:37Z"},{"apiVersion":"work.karmada.io/v1alpha1","fieldsType":"FieldsV1","fieldsV1":{"f:status":{".":{},"f:conditions":{},"f:manifestStatuses":{}}},"manager":"keelson","operation":"Update","subresource":"status","time":"2026-12-26T12:46:37Z"}]
  name: web-5df57c5bf5
  namespace: karmada-es-member1
  resourceVersion: "2181"
  uid: 996d4928-54b6-4dab-8e19-4f91a8e32718
spec:
  preserveResourcesOnDeletion: false
  suspendDispatching: false
  workload:
    manifests:
    - apiVersion: v1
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
          work.karmada.io/namespace: karmada-es-member1
        labels:
          karmada.io/managed: "true"
          resourcebinding.karmada.io/permanent-id: 7bf1cec4-5b34-491d-b192-f6f8ac7a17fa
          work.karmada.io/permanent-id: fea16dc3-b235-43a7-be0e-a1feb40baf0f
        name: web
        namespace: shop
      secrets:
      - name: web-key
status:
  conditions:
  - lastTransitionTime: "2026-12-26T12:46:37Z"
    message: The cluster is kept in line with this Work.
    reason: Dispatching
    status: "True"
    type: Dispatching
  - lastTransitionTime: "2026-12-26T12:46:37Z"
    message: Every manifest is in the cluster.
    observedGeneration: 1
    reason: AppliedSuccessful
    status: "True"
    type: Applied
  - lastTransitionTime: "2026-12-26T12:46:37Z"
    message: >-
      ae2fabb537292621/44d71f5c-df44-495e-9d45-599e67088280/2777d5dd57cfbd03/22ba36121477606d
    reason: Digests
    status: "True"
    type: keelson.dev/Recorded
  manifestStatuses:
  - health: Healthy
    identifier:
      kind: ServiceAccount
      name: web
      namespace: shop
      ordinal: 0
      resource: ""
      version: v1
---
apiVersion: work.karmada.io/v1alpha1
kind: Work
metadata:
  annotations:
    resourcebinding.karmada.io/name: front-service
    resourcebinding.karmada.io/namespace: shop
    work.karmada.io/conflict-resolution: abort
  creationTimestamp: "2026-12-26T12:46:38Z"
  finalizers:
  - karmada.io/execution-controller
  generation: 1
  labels:
    resourcebinding.karmada.io/permanent-id: 92c823c9-43dd-4d08-9e5c-9ddfc97d97e5
    work.karmada.io/permanent-id: c442e2ee-dacb-4ae5-9387-569bf85c2768
  managedFields: [{"apiVersion":"work.karmada.io/v1alpha1","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:annotations":{".":{},"f:resourcebinding.karmada.io/name":{},"f:resourcebinding.karmada.io/namespace":{},"f:work.karmada.io/conflict-resolution":{}},"f:finalizers":{".":{},"v:\"karmada.io/execution-controller\"":{}},"f:labels":{".":{},"f:resourcebinding.karmada.io/permanent-id":{},"f:work.karmada.io/permanent-id":{}}},"f:spec":{".":{},"f:preserveResourcesOnDeletion":{},"f:suspendDispatching":{},"f:workload":{".":{},"f:manifests":{}}}},"manager":"keelson","operation":"Update","time":"2026-12-26T12:46:38Z"},{"apiVersion":"work.karmada.io/v1alpha1","fieldsType":"FieldsV1","fieldsV1":{"f:status":{".":{},"f:conditions":{},"f:manifestStatuses":{}}},"manager":"keelson","operation":"Update","subresource":"status","time":"2026-12-26T12:46:38Z"}]
  name: front-57fc6486b9
  namespace: karmada-es-member2
  resourceVersion: "2261"
  uid: b540fe8d-4881-4748-a7d7-b21f6adb03df
spec:
  preserveResourcesOnDeletion: false
  suspendDispatching: false
  workload:
    manifests:
    - apiVersion: v1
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
        labels:
          karmada.io/managed: "true"
          propagationpolicy.karmada.io/permanent-id: 7b8d9de4-4f95-4cc1-8a06-fa68ef6a47e4
          resourcebinding.karmada.io/permanent-id: 92c823c9-43dd-4d08-9e5c-9ddfc97d97e5
          work.karmada.io/permanent-id: c442e2ee-dacb-4ae5-9387-569bf85c2768
        name: front
        namespace: shop
      spec:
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
  conditions:
  - lastTransitionTime: "2026-12-26T12:46:38Z"
    message: The cluster is kept in line with this Work.
    reason: Dispatching
    status: "True"
    type: Dispatching
  - lastTransitionTime: "2026-12-26T12:46:38Z"
    message: Every manifest is in the cluster.
    observedGeneration: 1
    reason: AppliedSuccessful
    status: "True"
    type: Applied
  - lastTransitionTime: "2026-12-26T12:46:38Z"
    message: f65bfee392047156/b0cda781-60d3-4271-bac2-584b27dcbf94/88ed9976f8ffc7e5
    reason: Digests
    status: "True"
    type: keelson.dev/Recorded
  manifestStatuses:
  - health: Healthy
    identifier:
      kind: Service
      name: front
      namespace: shop
      ordinal: 0
      resource: ""
      version: v1
---
apiVersion: work.karmada.io/v1alpha1
kind: Work
metadata:
  annotations:
    resourcebinding.karmada.io/name: gear-widget
    resourcebinding.karmada.io/namespace: shop
    work.karmada.io/conflict-resolution: abort
  creationTimestamp: "2026-12-26T12:46:40Z"
  finalizers:
  - karmada.io/execution-controller
  generation: 1
  labels:
    resourcebinding.karmada.io/permanent-id: 0a0c07c2-0988-47a5-9c42-f1924097b6fc
    work.karmada.io/permanent-id: 44e0fe8b-b882-4839-ad9a-1bbcfc9036fb
  managedFields: [{"apiVersion":"work.karmada.io/v1alpha1","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:annotations":{".":{},"f:resourcebinding.karmada.io/name":{},"f:resourcebinding.karmada.io/namespace":{},"f:work.karmada.io/conflict-resolution":{}},"f:finalizers":{".":{},"v:\"karmada.io/execution-controller\"":{}},"f:labels":{".":{},"f:resourcebinding.karmada.io/permanent-id":{},"f:work.karmada.io/permanent-id":{}}},"f:spec":{".":{},"f:preserveResourcesOnDeletion":{},"f:suspendDispatching":{},"f:workload":{".":{},"f:manifests":{}}}},"manager":"keelson","operation":"Update","time":"2026-12-26T12:46:40Z"},{"apiVersion":"work.karmada.io/v1alpha1","fieldsType":"FieldsV1","fieldsV1":{"f:status":{".":{},"f:conditions":{},"f:manifestStatuses":{}}},"manager":"keelson","operation":"Update","subresource":"status","time":"2026-12-26T12:46:40Z"}]
  name: gear-7958c7fbc8
  namespace: karmada-es-member2
  resourceVersion: "2343"
  uid: 3facf27b-4c77-493d-9592-fe10a6beb897
spec:
  preserveResourcesOnDeletion: false
  suspendDispatching: false
  workload:
    manifests:
    - apiVersion: example.com/v1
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
        labels:
          karmada.io/managed: "true"
          propagationpolicy.karmada.io/permanent-id: fa0b697f-a750-4bd7-91b0-388529d5b382
          resourcebinding.karmada.io/permanent-id: 0a0c07c2-0988-47a5-9c42-f1924097b6fc
          work.karmada.io/permanent-id: 44e0fe8b-b882-4839-ad9a-1bbcfc9036fb
        name: gear
        namespace: shop
      spec:
        size: 4
status:
  conditions:
  - lastTransitionTime: "2026-12-26T12:46:40Z"
    message: The cluster is kept in line with this Work.
    reason: Dispatching
    status: "True"
    type: Dispatching
  - lastTransitionTime: "2026-12-26T12:46:40Z"
    message: Every manifest is in the cluster.
    observedGeneration: 1
    reason: AppliedSuccessful
    status: "True"
    type: Applied
  - lastTransitionTime: "2026-12-26T12:46:40Z"
    message: b6833b3eca0b3b2d/27de551c-4c2e-4cc4-b6d2-90f14e737d60/2d814ffbd105079a
    reason: Digests
    status: "True"
    type: keelson.dev/Recorded
  manifestStatuses:
  - health: Healthy
    identifier:
      group: example.com
      kind: Widget
      name: gear
      namespace: shop
      ordinal: 0
      resource: ""
      version: v1
---
apiVersion: work.karmada.io/v1alpha1
kind: Work
metadata:
  annotations:
    resourcebinding.karmada.io/name: held-configmap
    resourcebinding.karmada.io/namespace: shop
    work.karmada.io/conflict-resolution: abort
  creationTimestamp: "2026-12-26T12:46:41Z"
  finalizers:
  - karmada.io/execution-controller
  generation: 1
  labels:
    resourcebinding.karmada.io/permanent-id: 2619745b-cdfb-4841-87db-06e725df6c3c
    work.karmada.io/permanent-id: d03bb14c-603a-4a97-a25f-020f84e1fba0
  managedFields: [{"apiVersion":"work.karmada.io/v1alpha1","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:annotations":{".":{},"f:resourcebinding.karmada.io/name":{},"f:resourcebinding.karmada.io/namespace":{},"f:work.karmada.io/conflict-resolution":{}},"f:finalizers":{".":{},"v:\"karmada.io/execution-controller\"":{}},"f:labels":{".":{},"f:resourcebinding.karmada.io/permanent-id":{},"f:work.karmada.io/permanent-id":{}}},"f:spec":{".":{},"f:preserveResourcesOnDeletion":{},"f:suspendDispatching":{},"f:workload":{".":{},"f:manifests":{}}}},"manager":"keelson","operation":"Update","time":"2026-12-26T12:46:41Z"},{"apiVersion":"work.karmada.io/v1alpha1","fieldsType":"FieldsV1","fieldsV1":{"f:status":{".":{},"f:conditions":{},"f:manifestStatuses":{}}},"manager":"keelson","operation":"Update","subresource":"status","time":"2026-12-26T12:46:41Z"}]
  name: held-5c8f56ff8b
  namespace: karmada-es-member2
  resourceVersion: "2361"
  uid: 6497b9f0-827c-46bb-821c-14174aab0ca7
spec:
  preserveResourcesOnDeletion: false
  suspendDispatching: false
  workload:
    manifests:
    - apiVersion: v1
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
        labels:
          karmada.io/managed: "true"
          propagationpolicy.karmada.io/permanent-id: d483619f-3027-4618-9d78-8720f377c431
          resourcebinding.karmada.io/permanent-id: 2619745b-cdfb-4841-87db-06e725df6c3c
          work.karmada.io/permanent-id: d03bb14c-603a-4a97-a25f-020f84e1fba0
        name: held
        namespace: shop
status:
  conditions:
  - lastTransitionTime: "2026-12-26T12:46:41Z"
    message: The cluster is kept in line with this Work.
    reason: Dispatching
    status: "True"
    type: Dispatching
  - lastTransitionTime: "2026-12-26T12:46:41Z"
    message: Every manifest is in the cluster.
    observedGeneration: 1
    reason: AppliedSuccessful
    status: "True"
    type: Applied
  - lastTransitionTime: "2026-12-26T12:46:41Z"
    message: b0a11e85ba4ecea4/aa3bc092-c226-430f-b220-7b095bbdb149/9ed50bc1b17b15e5
    reason: Digests
    status: "True"
    type: keelson.dev/Recorded
  manifestStatuses:
  - health: Healthy
    identifier:
      kind: ConfigMap
      name: held
      namespace: shop
      ordinal: 0
      resource: ""
      version: v1
---
apiVersion: work.karmada.io/v1alpha1
kind: Work
metadata:
  annotations:
    resourcebinding.karmada.io/name: settings-configmap
    resourcebinding.karmada.io/namespace: shop
    work.karmada.io/conflict-resolution: abort
  creationTimestamp: "2026-12-26T12:46:37Z"
  finalizers:
  - karmada.io/execution-controller
  generation: 1
  labels:
    resourcebinding.karmada.io/permanent-id: 6f7fbe62-65e9-4dc4-a3d8-c1781ec7cd06
    work.karmada.io/permanent-id: c2bb7390-0d3f-4c15-95dc-f5be41516f8a
  managedFields: [{"apiVersion":"work.karmada.io/v1alpha1","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:annotations":{".":{},"f:resourcebinding.karmada.io/name":{},"f:resourcebinding.karmada.io/namespace":{},"f:work.karmada.io/conflict-resolution":{}},"f:finalizers":{".":{},"v:\"karmada.io/execution-controller\"":{}},"f:labels":{".":{},"f:resourcebinding.karmada.io/permanent-id":{},"f:work.karmada.io/permanent-id":{}}},"f:spec":{".":{},"f:preserveResourcesOnDeletion":{},"f:suspendDispatching":{},"f:workload":{".":{},"f:manifests":{}}}},"manager":"keelson","operation":"Update","time":"2026-12-26T12:46:37Z"},{"apiVersion":"work.karmada.io/v1alpha1","fieldsType":"FieldsV1","fieldsV1":{"f:status":{".":{},"f:conditions":{},"f:manifestStatuses":{}}},"manager":"keelson","operation":"Update","subresource":"status","time":"2026-12-26T12:46:37Z"}]
  name: settings-5bcb6f9b88
  namespace: karmada-es-member2
  resourceVersion: "2174"
  uid: c6af2ad0-630e-4f86-b43e-1c95a2c40585
spec:
  preserveResourcesOnDeletion: false
  suspendDispatching: false
  workload:
    manifests:
    - apiVersion: v1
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
        labels:
          karmada.io/managed: "true"
          resourcebinding.karmada.io/permanent-id: 6f7fbe62-65e9-4dc4-a3d8-c1781ec7cd06
          work.karmada.io/permanent-id: c2bb7390-0d3f-4c15-95dc-f5be41516f8a
        name: settings
        namespace: shop
status:
  conditions:
  - lastTransitionTime: "2026-12-26T12:46:37Z"
    message: The cluster is kept in line with this Work.
    reason: Dispatching
    status: "True"
    type: Dispatching
  - lastTransitionTime: "2026-12-26T12:46:37Z"
    message: Every manifest is in the cluster.
    observedGeneration: 1
    reason: AppliedSuccessful
    status: "True"
    type: Applied
  - lastTransitionTime: "2026-12-26T12:46:37Z"
    message: e003e9166b9a9315/1e8beec9-2d09-46ab-9a7c-e605cbe7c9cc/0a0caa6c691d7db3
    reason: Digests
    status: "True"
    type: keelson.dev/Recorded
  manifestStatuses:
  - health: Healthy
    identifier:
      kind: ConfigMap
      name: settings
      namespace: shop
      ordinal: 0
      resource: ""
      version: v1
---
apiVersion: work.karmada.io/v1alpha1
kind: Work
metadata:
  creationTimestamp: "2026-12-26T12:46:37Z"
  finalizers:
  - karmada.io/execution-controller
  generation: 1
  labels:
    work.karmada.io/permanent-id: 5adcc9b9-6643-4cf9-961e-a252226ef8f9
  managedFields: [{"apiVersion":"work.karmada.io/v1alpha1","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:finalizers":{".":{},"v:\"karmada.io/execution-controller\"":{}},"f:labels":{".":{},"f:work.karmada.io/permanent-id":{}},"f:ownerReferences":{".":{},"k:{\"uid\":\"ad2a3d28-22aa-4f74-87b8-2ca0f2e7b906\"}":{}}},"f:spec":{".":{},"f:workload":{".":{},"f:manifests":{}}}},"manager":"keelson","operation":"Update","time":"2026-12-26T12:46:37Z"},{"apiVersion":"work.karmada.io/v1alpha1","fieldsType":"FieldsV1","fieldsV1":{"f:status":{".":{},"f:conditions":{},"f:manifestStatuses":{}}},"manager":"keelson","operation":"Update","subresource":"status","time":"2026-12-26T12:46:37Z"}]
  name: shop-55c4c4674c
  namespace: karmada-es-member2
  ownerReferences:
  - apiVersion: v1
    blockOwnerDeletion: true
    controller: true
    kind: Namespace
    name: shop
    uid: ad2a3d28-22aa-4f74-87b8-2ca0f2e7b906
  resourceVersion: "2140"
  uid: 9b671741-c73b-4694-a501-339877882279
spec:
  workload:
    manifests:
    - apiVersion: v1
      kind: Namespace
      metadata:
        annotations:
          resourcetemplate.karmada.io/managed-annotations: >-
            resourcetemplate.karmada.io/managed-annotations,resourcetemplate.karmada.io/managed-labels,resourcetemplate.karmada.io/uid,work.karmada.io/name,work.karmada.io/namespace
          resourcetemplate.karmada.io/managed-labels: karmada.io/managed,kubernetes.io/metadata.name,work.karmada.io/permanent-id
          resourcetemplate.karmada.io/uid: ad2a3d28-22aa-4f74-87b8-2ca0f2e7b906
          work.karmada.io/name: shop-55c4c4674c
          work.karmada.io/namespace: karmada-es-member2
        labels:
          karmada.io/managed: "true"
          kubernetes.io/metadata.name: shop
          work.karmada.io/permanent-id: 5adcc9b9-6643-4cf9-961e-a252226ef8f9
        name: shop
      spec:
        finalizers:
        - kubernetes
status:
  conditions:
  - lastTransitionTime: "2026-12-26T12:46:37Z"
    message: The cluster is kept in line with this Work.
    reason: Dispatching
    status: "True"
    type: Dispatching
  - lastTransitionTime: "2026-12-26T12:46:37Z"
    message: Every manifest is in the cluster.
    observedGeneration: 1
    reason: AppliedSuccessful
    status: "True"
    type: Applied
  - lastTransitionTime: "2026-12-26T12:46:37Z"
    message: 072769576ef3319b/f3e5034a-3ec0-4488-b775-1491cce52fa1/d700ca983317c619
    reason: Digests
    status: "True"
    type: keelson.dev/Recorded
  manifestStatuses:
  - health: Healthy
    identifier:
      kind: Namespace
      name: shop
      ordinal: 0
      resource: ""
      version: v1
    status:
      phase: Active
---
apiVersion: work.karmada.io/v1alpha1
kind: Work
metadata:
  annotations:
    clusterresourcebinding.karmada.io/name: shop-reader-clusterrole
    work.karmada.io/conflict-resolution: abort
  creationTimestamp: "2026-12-26T12:46:38Z"
  finalizers:
  - karmada.io/execution-controller
  generation: 1
  labels:
    clusterresourcebinding.karmada.io/permanent-id: 17459e75-d181-4e27-80d9-884496d54e7f
    work.karmada.io/permanent-id: 568ad618-bb1e-4570-aa44-bb56df2f8157
  managedFields: [{"apiVersion":"work.karmada.io/v1alpha1","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:annotations":{".":{},"f:clusterresourcebinding.karmada.io/name":{},"f:work.karmada.io/conflict-resolution":{}},"f:finalizers":{".":{},"v:\"karmada.io/execution-controller\"":{}},"f:labels":{".":{},"f:clusterresourcebinding.karmada.io/permanent-id":{},"f:work.karmada.io/permanent-id":{}}},"f:spec":{".":{},"f:preserveResourcesOnDeletion":{},"f:suspendDispatching":{},"f:workload":{".":{},"f:manifests":{}}}},"manager":"keelson","operation":"Update","time":"2026-12-26T12:46:38Z"},{"apiVersion":"work.karmada.io/v1alpha1","fieldsType":"FieldsV1","fieldsV1":{"f:status":{".":{},"f:conditions":{},"f:manifestStatuses":{}}},"manager":"keelson","operation":"Update","subresource":"status","time":"2026-12-26T12:46:38Z"}]
  name: shop-reader-69b9bb545b
  namespace: karmada-es-member2
  resourceVersion: "2294"
  uid: 666bfc7f-7989-48a4-b0c2-797423d74117
spec:
  preserveResourcesOnDeletion: false
  suspendDispatching: false
  workload:
    manifests:
    - apiVersion: rbac.authorization.k8s.io/v1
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
        labels:
          clusterpropagationpolicy.karmada.io/permanent-id: 407ec943-a5ea-4fbf-bbd3-542a3d577e55
          clusterresourcebinding.karmada.io/permanent-id: 17459e75-d181-4e27-80d9-884496d54e7f
          karmada.io/managed: "true"
          work.karmada.io/permanent-id: 568ad618-bb1e-4570-aa44-bb56df2f8157
        name: shop-reader
      rules: null
status:
  conditions:
  - lastTransitionTime: "2026-12-26T12:46:38Z"
    message: The cluster is kept in line with this Work.
    reason: Dispatching
    status: "True"
    type: Dispatching
  - lastTransitionTime: "2026-12-26T12:46:38Z"
    message: Every manifest is in the cluster.
    observedGeneration: 1
    reason: AppliedSuccessful
    status: "True"
    type: Applied
  - lastTransitionTime: "2026-12-26T12:46:38Z"
    message: 001256d1d6846fa9/09fb995f-bbc3-4b0c-bb6d-8aeab3eaff16/8effa81d6f8ec9c3
    reason: Digests
    status: "True"
    type: keelson.dev/Recorded
  manifestStatuses:
  - health: Healthy
    identifier:
      group: rbac.authorization.k8s.io
      kind: ClusterRole
      name: shop-reader
      ordinal: 0
      resource: ""
      version: v1
---
apiVersion: work.karmada.io/v1alpha1
kind: Work
metadata:
  annotations:
    resourcebinding.karmada.io/name: staged-deployment
    resourcebinding.karmada.io/namespace: shop
    work.karmada.io/conflict-resolution: abort
  creationTimestamp: "2026-12-26T12:46:41Z"
  finalizers:
  - karmada.io/execution-controller
  generation: 1
  labels:
    resourcebinding.karmada.io/permanent-id: acd5241b-2016-467a-8c22-7e2b89a596cb
    work.karmada.io/permanent-id: fce023d0-6a9d-4f84-9225-0995a6679712
  managedFields: [{"apiVersion":"work.karmada.io/v1alpha1","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:annotations":{".":{},"f:resourcebinding.karmada.io/name":{},"f:resourcebinding.karmada.io/namespace":{},"f:work.karmada.io/conflict-resolution":{}},"f:finalizers":{".":{},"v:\"karmada.io/execution-controller\"":{}},"f:labels":{".":{},"f:resourcebinding.karmada.io/permanent-id":{},"f:work.karmada.io/permanent-id":{}}},"f:spec":{".":{},"f:preserveResourcesOnDeletion":{},"f:suspendDispatching":{},"f:workload":{".":{},"f:manifests":{}}}},"manager":"keelson","operation":"Update","time":"2026-12-26T12:46:41Z"},{"apiVersion":"work.karmada.io/v1alpha1","fieldsType":"FieldsV1","fieldsV1":{"f:status":{".":{},"f:conditions":{},"f:manifestStatuses":{}}},"manager":"keelson","operation":"Update","subresource":"status","time":"2026-12-26T12:46:41Z"}]
  name: staged-84699df466
  namespace: karmada-es-member2
  resourceVersion: "2423"
  uid: 0b3229a8-59e2-4a15-af78-f25b52996fc1
spec:
  preserveResourcesOnDeletion: false
  suspendDispatching: false
  workload:
    manifests:
    - apiVersion: apps/v1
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
        labels:
          karmada.io/managed: "true"
          propagationpolicy.karmada.io/permanent-id: 18483280-251b-4cc0-ab04-a8365687aa81
          resourcebinding.karmada.io/permanent-id: acd5241b-2016-467a-8c22-7e2b89a596cb
          work.karmada.io/permanent-id: fce023d0-6a9d-4f84-9225-0995a6679712
        name: staged
        namespace: shop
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
  conditions:
  - lastTransitionTime: "2026-12-26T12:46:41Z"
    message: The cluster is kept in line with this Work.
    reason: Dispatching
    status: "True"
    type: Dispatching
  - lastTransitionTime: "2026-12-26T12:46:41Z"
    message: Every manifest is in the cluster.
    observedGeneration: 1
    reason: AppliedSuccessful
    status: "True"
    type: Applied
  - lastTransitionTime: "2026-12-26T12:46:41Z"
    message: 9ec985126465bd56/5c5d1ffb-f50a-4d86-97c7-ee7813270945/3ddc2d2d9f167719
    reason: Digests
    status: "True"
    type: keelson.dev/Recorded
  manifestStatuses:
  - health: Healthy
    identifier:
      group: apps
      kind: Deployment
      name: staged
      namespace: shop
      ordinal: 0
      resource: ""
      version: v1
    status:
      availableReplicas: 2
      generation: 1
      observedGeneration: 1
      readyReplicas: 2
      replicas: 2
      resourceTemplateGeneration: 2
      specReplicas: 2
      updatedReplicas: 2
---
apiVersion: work.karmada.io/v1alpha1
kind: Work
metadata:
  annotations:
    resourcebinding.karmada.io/name: web-deployment
    resourcebinding.karmada.io/namespace: shop
    work.karmada.io/conflict-resolution: abort
  creationTimestamp: "2026-12-26T12:46:37Z"
  finalizers:
  - karmada.io/execution-controller
  generation: 1
  labels:
    resourcebinding.karmada.io/permanent-id: e90200a7-843c-4eaa-a755-23eeaaec7f23
    work.karmada.io/permanent-id: 412b6ecf-e98f-4075-a9e9-fcdfa624ab45
  managedFields: [{"apiVersion":"work.karmada.io/v1alpha1","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:annotations":{".":{},"f:resourcebinding.karmada.io/name":{},"f:resourcebinding.karmada.io/namespace":{},"f:work.karmada.io/conflict-resolution":{}},"f:finalizers":{".":{},"v:\"karmada.io/execution-controller\"":{}},"f:labels":{".":{},"f:resourcebinding.karmada.io/permanent-id":{},"f:work.karmada.io/permanent-id":{}}},"f:spec":{".":{},"f:preserveResourcesOnDeletion":{},"f:suspendDispatching":{},"f:workload":{".":{},"f:manifests":{}}}},"manager":"keelson","operation":"Update","time":"2026-12-26T12:46:37Z"},{"apiVersion":"work.karmada.io/v1alpha1","fieldsType":"FieldsV1","fieldsV1":{"f:status":{".":{},"f:conditions":{},"f:manifestStatuses":{}}},"manager":"keelson","operation":"Update","subresource":"status","time":"2026-12-26T12:46:38Z"}]
  name: web-56d6c779bb
  namespace: karmada-es-member2
  resourceVersion: "2241"
  uid: 45794074-9927-4449-ac9c-abff00aea02d
spec:
  preserveResourcesOnDeletion: false
  suspendDispatching: false
  workload:
    manifests:
    - apiVersion: apps/v1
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
        labels:
          karmada.io/managed: "true"
          propagationpolicy.karmada.io/permanent-id: 2122d8a5-5ab6-4416-8597-ab74d0474e64
          resourcebinding.karmada.io/permanent-id: e90200a7-843c-4eaa-a755-23eeaaec7f23
          work.karmada.io/permanent-id: 412b6ecf-e98f-4075-a9e9-fcdfa624ab45
        name: web
        namespace: shop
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
  conditions:
  - lastTransitionTime: "2026-12-26T12:46:38Z"
    message: The cluster is kept in line with this Work.
    reason: Dispatching
    status: "True"
    type: Dispatching
  - lastTransitionTime: "2026-12-26T12:46:38Z"
    message: Every manifest is in the cluster.
    observedGeneration: 1
    reason: AppliedSuccessful
    status: "True"
    type: Applied
  - lastTransitionTime: "2026-12-26T12:46:38Z"
    message: d06e6714ce277cff/ad49a45c-65d6-4aba-afde-9ccf50df37f0/e52be35a1b221c8a
    reason: Digests
    status: "True"
    type: keelson.dev/Recorded
  manifestStatuses:
  - health: Healthy
    identifier:
      group: apps
      kind: Deployment
      name: web
      namespace: shop
      ordinal: 0
      resource: ""
      version: v1
    status:
      availableReplicas: 3
      generation: 1
      observedGeneration: 1
      readyReplicas: 3
      replicas: 3
      resourceTemplateGeneration: 2
      specReplicas: 3
      updatedReplicas: 3
---
apiVersion: work.karmada.io/v1alpha1
kind: Work
metadata:
  annotations:
    resourcebinding.karmada.io/name: web-serviceaccount
    resourcebinding.karmada.io/namespace: shop
    work.karmada.io/conflict-resolution: abort
  creationTimestamp: "2026-12-26T12:46:37Z"
  finalizers:
  - karmada.io/execution-controller
  generation: 1
  labels:
    resourcebinding.karmada.io/permanent-id: 7bf1cec4-5b34-491d-b192-f6f8ac7a17fa
    work.karmada.io/permanent-id: 2d3cbc57-fef9-446e-8a43-0fe9aedc3aed
  managedFields: [{"apiVersion":"work.karmada.io/v1alpha1","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:annotations":{".":{},"f:resourcebinding.karmada.io/name":{},"f:resourcebinding.karmada.io/namespace":{},"f:work.karmada.io/conflict-resolution":{}},"f:finalizers":{".":{},"v:\"karmada.io/execution-controller\"":{}},"f:labels":{".":{},"f:resourcebinding.karmada.io/permanent-id":{},"f:work.karmada.io/permanent-id":{}}},"f:spec":{".":{},"f:preserveResourcesOnDeletion":{},"f:suspendDispatching":{},"f:workload":{".":{},"f:manifests":{}}}},"manager":"keelson","operation":"Update","time":"2026-12-26T12:46:37Z"},{"apiVersion":"work.karmada.io/v1alpha1","fieldsType":"FieldsV1","fieldsV1":{"f:status":{".":{},"f:conditions":{},"f:manifestStatuses":{}}},"manager":"keelson","operation":"Update","subresource":"status","time":"2026-12-26T12:46:37Z"}]
  name: web-5df57c5bf5
  namespace: karmada-es-member2
  resourceVersion: "2185"
  uid: 8cb7c012-b67b-4057-b673-4f0145a620f2
spec:
  preserveResourcesOnDeletion: false
  suspendDispatching: false
  workload:
    manifests:
    - apiVersion: v1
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
        labels:
          karmada.io/managed: "true"
          resourcebinding.karmada.io/permanent-id: 7bf1cec4-5b34-491d-b192-f6f8ac7a17fa
          work.karmada.io/permanent-id: 2d3cbc57-fef9-446e-8a43-0fe9aedc3aed
        name: web
        namespace: shop
      secrets:
      - name: web-key
status:
  conditions:
  - lastTransitionTime: "2026-12-26T12:46:37Z"
    message: The cluster is kept in line with this Work.
    reason: Dispatching
    status: "True"
    type: Dispatching
  - lastTransitionTime: "2026-12-26T12:46:37Z"
    message: Every manifest is in the cluster.
    observedGeneration: 1
    reason: AppliedSuccessful
    status: "True"
    type: Applied
  - lastTransitionTime: "2026-12-26T12:46:37Z"
    message: >-
      ed80872bc9e32dfb/cfa450c3-c10a-43f7-a459-4ba104dcd59d/b3338b71903a62c5/22ba36121477606d
    reason: Digests
    status: "True"
    type: keelson.dev/Recorded
  manifestStatuses:
  - health: Healthy
    identifier:
      kind: ServiceAccount
      name: web
      namespace: shop
      ordinal: 0
      resource: ""
      version: v1
---
apiVersion: work.karmada.io/v1alpha2
kind: ClusterResourceBinding
metadata:
  annotations:
    clusterpropagationpolicy.karmada.io/name: shop-reader
    keelson.dev/fingerprint: 8954a58ec6f369c2
    policy.karmada.io/applied-placement: "{\"clusterAffinity\":{\"clusterNames\":[\"member1\",\"member2\"]}}"
  creationTimestamp: "2026-12-26T12:46:38Z"
  finalizers:
  - karmada.io/cluster-resource-binding-controller
  generation: 1
  labels:
    clusterpropagationpolicy.karmada.io/permanent-id: 407ec943-a5ea-4fbf-bbd3-542a3d577e55
    clusterresourcebinding.karmada.io/permanent-id: 17459e75-d181-4e27-80d9-884496d54e7f
  managedFields: [{"apiVersion":"work.karmada.io/v1alpha2","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:annotations":{".":{},"f:clusterpropagationpolicy.karmada.io/name":{},"f:keelson.dev/fingerprint":{},"f:policy.karmada.io/applied-placement":{}},"f:finalizers":{".":{},"v:\"karmada.io/cluster-resource-binding-controller\"":{}},"f:labels":{".":{},"f:clusterpropagationpolicy.karmada.io/permanent-id":{},"f:clusterresourcebinding.karmada.io/permanent-id":{}},"f:ownerReferences":{".":{},"k:{\"uid\":\"dd00dedb-eca2-44e7-9560-1de21c598b20\"}":{}}},"f:spec":{".":{},"f:clusters":{},"f:conflictResolution":{},"f:placement":{".":{},"f:clusterAffinity":{".":{},"f:clusterNames":{}}},"f:resource":{".":{},"f:apiVersion":{},"f:kind":{},"f:name":{},"f:resourceVersion":{},"f:uid":{}},"f:schedulerName":{}}},"manager":"keelson","operation":"Update","time":"2026-12-26T12:46:38Z"},{"apiVersion":"work.karmada.io/v1alpha2","fieldsType":"FieldsV1","fieldsV1":{"f:status":{".":{},"f:aggregatedStatus":{},"f:conditions":{},"f:lastScheduledTime":{},"f:schedulerObservedGeneration":{}}},"manager":"keelson","operation":"Update","subresource":"status","time":"2026-12-26T12:46:38Z"}]
  name: shop-reader-clusterrole
  ownerReferences:
  - apiVersion: rbac.authorization.k8s.io/v1
    blockOwnerDeletion: true
    controller: true
    kind: ClusterRole
    name: shop-reader
    uid: dd00dedb-eca2-44e7-9560-1de21c598b20
  resourceVersion: "2305"
  uid: 96ae9317-0553-4ccd-becc-038db56b610a
spec:
  clusters:
  - name: member1
  - name: member2
  conflictResolution: Abort
  placement:
    clusterAffinity:
      clusterNames:
      - member1
      - member2
  resource:
    apiVersion: rbac.authorization.k8s.io/v1
    kind: ClusterRole
    name: shop-reader
    resourceVersion: "2281"
    uid: dd00dedb-eca2-44e7-9560-1de21c598b20
  schedulerName: default-scheduler
status:
  aggregatedStatus:
  - applied: true
    clusterName: member1
    health: Healthy
  - applied: true
    clusterName: member2
    health: Healthy
  conditions:
  - lastTransitionTime: "2026-12-26T12:46:38Z"
    message: It has its clusters.
    reason: Success
    status: "True"
    type: Scheduled
  - lastTransitionTime: "2026-12-26T12:46:38Z"
    message: Every target cluster has its copy.
    reason: FullyAppliedSuccess
    status: "True"
    type: FullyApplied
  lastScheduledTime: "2026-12-26T12:46:38Z"
  schedulerObservedGeneration: 1
---
apiVersion: work.karmada.io/v1alpha2
kind: ResourceBinding
metadata:
  annotations:
    keelson.dev/fingerprint: 66cb1feeac9721f1
    policy.karmada.io/applied-placement: "{\"clusterAffinity\":{\"clusterNames\":[\"member1\",\"member2\"]}}"
    propagationpolicy.karmada.io/name: front
    propagationpolicy.karmada.io/namespace: shop
  creationTimestamp: "2026-12-26T12:46:38Z"
  finalizers:
  - karmada.io/binding-controller
  generation: 1
  labels:
    propagationpolicy.karmada.io/permanent-id: 7b8d9de4-4f95-4cc1-8a06-fa68ef6a47e4
    resourcebinding.karmada.io/permanent-id: 92c823c9-43dd-4d08-9e5c-9ddfc97d97e5
  managedFields: [{"apiVersion":"work.karmada.io/v1alpha2","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:annotations":{".":{},"f:keelson.dev/fingerprint":{},"f:policy.karmada.io/applied-placement":{},"f:propagationpolicy.karmada.io/name":{},"f:propagationpolicy.karmada.io/namespace":{}},"f:finalizers":{".":{},"v:\"karmada.io/binding-controller\"":{}},"f:labels":{".":{},"f:propagationpolicy.karmada.io/permanent-id":{},"f:resourcebinding.karmada.io/permanent-id":{}},"f:ownerReferences":{".":{},"k:{\"uid\":\"085fd2f4-3633-4b13-8e70-fadb006eeeba\"}":{}}},"f:spec":{".":{},"f:clusters":{},"f:conflictResolution":{},"f:placement":{".":{},"f:clusterAffinity":{".":{},"f:clusterNames":{}}},"f:resource":{".":{},"f:apiVersion":{},"f:kind":{},"f:name":{},"f:namespace":{},"f:resourceVersion":{},"f:uid":{}},"f:schedulerName":{}}},"manager":"keelson","operation":"Update","time":"2026-12-26T12:46:38Z"},{"apiVersion":"work.karmada.io/v1alpha2","fieldsType":"FieldsV1","fieldsV1":{"f:status":{".":{},"f:aggregatedStatus":{},"f:conditions":{},"f:lastScheduledTime":{},"f:schedulerObservedGeneration":{}}},"manager":"keelson","operation":"Update","subresource":"status","time":"2026-12-26T12:46:38Z"}]
  name: front-service
  namespace: shop
  ownerReferences:
  - apiVersion: v1
    blockOwnerDeletion: true
    controller: true
    kind: Service
    name: front
    uid: 085fd2f4-3633-4b13-8e70-fadb006eeeba
  resourceVersion: "2274"
  uid: 28956f9d-e916-4bea-b4dd-a2651e52d607
spec:
  clusters:
  - name: member1
  - name: member2
  conflictResolution: Abort
  placement:
    clusterAffinity:
      clusterNames:
      - member1
      - member2
  resource:
    apiVersion: v1
    kind: Service
    name: front
    namespace: shop
    resourceVersion: "2248"
    uid: 085fd2f4-3633-4b13-8e70-fadb006eeeba
  schedulerName: default-scheduler
status:
  aggregatedStatus:
  - applied: true
    clusterName: member1
    health: Healthy
  - applied: true
    clusterName: member2
    health: Healthy
  conditions:
  - lastTransitionTime: "2026-12-26T12:46:38Z"
    message: It has its clusters.
    reason: Success
    status: "True"
    type: Scheduled
  - lastTransitionTime: "2026-12-26T12:46:38Z"
    message: Every target cluster has its copy.
    reason: FullyAppliedSuccess
    status: "True"
    type: FullyApplied
  lastScheduledTime: "2026-12-26T12:46:38Z"
  schedulerObservedGeneration: 1
---
apiVersion: work.karmada.io/v1alpha2
kind: ResourceBinding
metadata:
  annotations:
    keelson.dev/fingerprint: 5df27042e140cea9
    policy.karmada.io/applied-placement: "{\"replicaScheduling\":{\"replicaSchedulingType\":\"Divided\",\"replicaDivisionPreference\":\"Weighted\",\"weightPreference\":{\"staticWeightList\":[{\"targetCluster\":{\"clusterNames\":[\"member1\"]},\"weight\":1},{\"targetCluster\":{\"clusterNames\":[\"member2\"]},\"weight\":2}]}}}"
    propagationpolicy.karmada.io/name: gear
    propagationpolicy.karmada.io/namespace: shop
  creationTimestamp: "2026-12-26T12:46:40Z"
  finalizers:
  - karmada.io/binding-controller
  generation: 1
  labels:
    propagationpolicy.karmada.io/permanent-id: fa0b697f-a750-4bd7-91b0-388529d5b382
    resourcebinding.karmada.io/permanent-id: 0a0c07c2-0988-47a5-9c42-f1924097b6fc
  managedFields: [{"apiVersion":"work.karmada.io/v1alpha2","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:annotations":{".":{},"f:keelson.dev/fingerprint":{},"f:policy.karmada.io/applied-placement":{},"f:propagationpolicy.karmada.io/name":{},"f:propagationpolicy.karmada.io/namespace":{}},"f:finalizers":{".":{},"v:\"karmada.io/binding-controller\"":{}},"f:labels":{".":{},"f:propagationpolicy.karmada.io/permanent-id":{},"f:resourcebinding.karmada.io/permanent-id":{}},"f:ownerReferences":{".":{},"k:{\"uid\":\"66ee395c-3731-4e57-81d1-970c326c594b\"}":{}}},"f:spec":{".":{},"f:clusters":{},"f:conflictResolution":{},"f:placement":{".":{},"f:replicaScheduling":{".":{},"f:replicaDivisionPreference":{},"f:replicaSchedulingType":{},"f:weightPreference":{".":{},"f:staticWeightList":{}}}},"f:replicas":{},"f:resource":{".":{},"f:apiVersion":{},"f:kind":{},"f:name":{},"f:namespace":{},"f:resourceVersion":{},"f:uid":{}},"f:schedulerName":{}}},"manager":"keelson","operation":"Update","time":"2026-12-26T12:46:40Z"},{"apiVersion":"work.karmada.io/v1alpha2","fieldsType":"FieldsV1","fieldsV1":{"f:status":{".":{},"f:aggregatedStatus":{},"f:conditions":{},"f:lastScheduledTime":{},"f:schedulerObservedGeneration":{}}},"manager":"keelson","operation":"Update","subresource":"status","time":"2026-12-26T12:46:40Z"}]
  name: gear-widget
  namespace: shop
  ownerReferences:
  - apiVersion: example.com/v1
    blockOwnerDeletion: true
    controller: true
    kind: Widget
    name: gear
    uid: 66ee395c-3731-4e57-81d1-970c326c594b
  resourceVersion: "2350"
  uid: 4ccab1b2-6216-4067-8530-8dc0b0085af8
spec:
  clusters:
  - name: member1
    replicas: 2
  - name: member2
    replicas: 4
  conflictResolution: Abort
  placement:
    replicaScheduling:
      replicaDivisionPreference: Weighted
      replicaSchedulingType: Divided
      weightPreference:
        staticWeightList:
        - targetCluster:
            clusterNames:
            - member1
          weight: 1
        - targetCluster:
            clusterNames:
            - member2
          weight: 2
  replicas: 6
  resource:
    apiVersion: example.com/v1
    kind: Widget
    name: gear
    namespace: shop
    resourceVersion: "2322"
    uid: 66ee395c-3731-4e57-81d1-970c326c594b
  schedulerName: default-scheduler
status:
  aggregatedStatus:
  - applied: true
    clusterName: member1
    health: Healthy
  - applied: true
    clusterName: member2
    health: Healthy
  conditions:
  - lastTransitionTime: "2026-12-26T12:46:40Z"
    message: It has its clusters.
    reason: Success
    status: "True"
    type: Scheduled
  - lastTransitionTime: "2026-12-26T12:46:40Z"
    message: Every target cluster has its copy.
    reason: FullyAppliedSuccess
    status: "True"
    type: FullyApplied
  lastScheduledTime: "2026-12-26T12:46:40Z"
  schedulerObservedGeneration: 1
---
apiVersion: work.karmada.io/v1alpha2
kind: ResourceBinding
metadata:
  annotations:
    keelson.dev/fingerprint: 1158f8424fb70765
    policy.karmada.io/applied-placement: "{\"clusterAffinity\":{\"clusterNames\":[\"member1\",\"member2\"]}}"
    propagationpolicy.karmada.io/name: held
    propagationpolicy.karmada.io/namespace: shop
  creationTimestamp: "2026-12-26T12:46:41Z"
  finalizers:
  - karmada.io/binding-controller
  generation: 2
  labels:
    propagationpolicy.karmada.io/permanent-id: d483619f-3027-4618-9d78-8720f377c431
    resourcebinding.karmada.io/permanent-id: 2619745b-cdfb-4841-87db-06e725df6c3c
  managedFields: [{"apiVersion":"work.karmada.io/v1alpha2","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:annotations":{".":{},"f:keelson.dev/fingerprint":{},"f:policy.karmada.io/applied-placement":{},"f:propagationpolicy.karmada.io/name":{},"f:propagationpolicy.karmada.io/namespace":{}},"f:finalizers":{".":{},"v:\"karmada.io/binding-controller\"":{}},"f:labels":{".":{},"f:propagationpolicy.karmada.io/permanent-id":{},"f:resourcebinding.karmada.io/permanent-id":{}},"f:ownerReferences":{".":{},"k:{\"uid\":\"2e69c7d6-54a9-401b-a696-92f6bc788968\"}":{}}},"f:spec":{".":{},"f:clusters":{},"f:conflictResolution":{},"f:placement":{".":{},"f:clusterAffinity":{".":{},"f:clusterNames":{}}},"f:resource":{".":{},"f:apiVersion":{},"f:kind":{},"f:name":{},"f:namespace":{},"f:resourceVersion":{},"f:uid":{}},"f:schedulerName":{}}},"manager":"keelson","operation":"Update","time":"2026-12-26T12:46:41Z"},{"apiVersion":"work.karmada.io/v1alpha2","fieldsType":"FieldsV1","fieldsV1":{"f:status":{".":{},"f:aggregatedStatus":{},"f:conditions":{},"f:lastScheduledTime":{},"f:schedulerObservedGeneration":{}}},"manager":"keelson","operation":"Update","subresource":"status","time":"2026-12-26T12:46:41Z"}]
  name: held-configmap
  namespace: shop
  ownerReferences:
  - apiVersion: v1
    blockOwnerDeletion: true
    controller: true
    kind: ConfigMap
    name: held
    uid: 2e69c7d6-54a9-401b-a696-92f6bc788968
  resourceVersion: "2375"
  uid: 0a23d42e-27cc-41e4-8582-ae575dffd7bf
spec:
  clusters:
  - name: member1
  - name: member2
  conflictResolution: Abort
  placement:
    clusterAffinity:
      clusterNames:
      - member1
      - membr2
  resource:
    apiVersion: v1
    kind: ConfigMap
    name: held
    namespace: shop
    resourceVersion: "2354"
    uid: 2e69c7d6-54a9-401b-a696-92f6bc788968
  schedulerName: default-scheduler
status:
  aggregatedStatus:
  - applied: true
    clusterName: member1
    health: Healthy
  - applied: true
    clusterName: member2
    health: Healthy
  conditions:
  - lastTransitionTime: "2026-12-26T12:46:41Z"
    message: >-
      The policy names membr2, but no such Cluster exists, so the copy in member2 is
      kept. Correct or remove that name.
    reason: WithdrawalHeld
    status: "True"
    type: Scheduled
  - lastTransitionTime: "2026-12-26T12:46:41Z"
    message: Every target cluster has its copy.
    reason: FullyAppliedSuccess
    status: "True"
    type: FullyApplied
  lastScheduledTime: "2026-12-26T12:46:41Z"
  schedulerObservedGeneration: 2
---
apiVersion: work.karmada.io/v1alpha2
kind: ResourceBinding
metadata:
  annotations:
    keelson.dev/fingerprint: 1158f8424fb70765
    policy.karmada.io/applied-placement: "{\"clusterAffinity\":{\"clusterNames\":[\"member1\"]}}"
    propagationpolicy.karmada.io/name: lazy
    propagationpolicy.karmada.io/namespace: shop
  creationTimestamp: "2026-12-26T12:46:41Z"
  finalizers:
  - karmada.io/binding-controller
  generation: 1
  labels:
    propagationpolicy.karmada.io/permanent-id: 6a8e63e1-e07c-48f7-bdc0-b29ac073e5e0
    resourcebinding.karmada.io/permanent-id: 7e010218-e7cf-4475-98d4-0ccb639c5976
  managedFields: [{"apiVersion":"work.karmada.io/v1alpha2","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:annotations":{".":{},"f:keelson.dev/fingerprint":{},"f:policy.karmada.io/applied-placement":{},"f:propagationpolicy.karmada.io/name":{},"f:propagationpolicy.karmada.io/namespace":{}},"f:finalizers":{".":{},"v:\"karmada.io/binding-controller\"":{}},"f:labels":{".":{},"f:propagationpolicy.karmada.io/permanent-id":{},"f:resourcebinding.karmada.io/permanent-id":{}},"f:ownerReferences":{".":{},"k:{\"uid\":\"0ce7c956-bc4a-4f9d-b47a-89f84a273f77\"}":{}}},"f:spec":{".":{},"f:clusters":{},"f:conflictResolution":{},"f:placement":{".":{},"f:clusterAffinity":{".":{},"f:clusterNames":{}}},"f:resource":{".":{},"f:apiVersion":{},"f:kind":{},"f:name":{},"f:namespace":{},"f:resourceVersion":{},"f:uid":{}},"f:schedulerName":{}}},"manager":"keelson","operation":"Update","time":"2026-12-26T12:46:41Z"},{"apiVersion":"work.karmada.io/v1alpha2","fieldsType":"FieldsV1","fieldsV1":{"f:status":{".":{},"f:aggregatedStatus":{},"f:conditions":{},"f:lastScheduledTime":{},"f:schedulerObservedGeneration":{}}},"manager":"keelson","operation":"Update","subresource":"status","time":"2026-12-26T12:46:41Z"}]
  name: lazy-configmap
  namespace: shop
  ownerReferences:
  - apiVersion: v1
    blockOwnerDeletion: true
    controller: true
    kind: ConfigMap
    name: lazy
    uid: 0ce7c956-bc4a-4f9d-b47a-89f84a273f77
  resourceVersion: "2391"
  uid: 35c51ff2-daa7-4e3a-bc9c-be3fed251f62
spec:
  clusters:
  - name: member1
  conflictResolution: Abort
  placement:
    clusterAffinity:
      clusterNames:
      - member1
  resource:
    apiVersion: v1
    kind: ConfigMap
    name: lazy
    namespace: shop
    resourceVersion: "2382"
    uid: 0ce7c956-bc4a-4f9d-b47a-89f84a273f77
  schedulerName: default-scheduler
status:
  aggregatedStatus:
  - applied: true
    clusterName: member1
    health: Healthy
  conditions:
  - lastTransitionTime: "2026-12-26T12:46:41Z"
    message: It has its clusters.
    reason: Success
    status: "True"
    type: Scheduled
  - lastTransitionTime: "2026-12-26T12:46:41Z"
    message: Every target cluster has its copy.
    reason: FullyAppliedSuccess
    status: "True"
    type: FullyApplied
  lastScheduledTime: "2026-12-26T12:46:41Z"
  schedulerObservedGeneration: 1
---
apiVersion: work.karmada.io/v1alpha2
kind: ResourceBinding
metadata:
  annotations:
    keelson.dev/fingerprint: 1158f8424fb70765
  creationTimestamp: "2026-12-26T12:46:37Z"
  finalizers:
  - karmada.io/binding-controller
  generation: 1
  labels:
    resourcebinding.karmada.io/depended-by-8546649456: e90200a7-843c-4eaa-a755-23eeaaec7f23
    resourcebinding.karmada.io/permanent-id: 6f7fbe62-65e9-4dc4-a3d8-c1781ec7cd06
  managedFields: [{"apiVersion":"work.karmada.io/v1alpha2","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:annotations":{".":{},"f:keelson.dev/fingerprint":{}},"f:finalizers":{".":{},"v:\"karmada.io/binding-controller\"":{}},"f:labels":{".":{},"f:resourcebinding.karmada.io/depended-by-8546649456":{},"f:resourcebinding.karmada.io/permanent-id":{}},"f:ownerReferences":{".":{},"k:{\"uid\":\"72d64069-7e22-4c3b-8961-63b43a76eeaa\"}":{}}},"f:spec":{".":{},"f:conflictResolution":{},"f:preserveResourcesOnDeletion":{},"f:requiredBy":{},"f:resource":{".":{},"f:apiVersion":{},"f:kind":{},"f:name":{},"f:namespace":{},"f:resourceVersion":{},"f:uid":{}}}},"manager":"keelson","operation":"Update","time":"2026-12-26T12:46:37Z"},{"apiVersion":"work.karmada.io/v1alpha2","fieldsType":"FieldsV1","fieldsV1":{"f:status":{".":{},"f:aggregatedStatus":{},"f:conditions":{}}},"manager":"keelson","operation":"Update","subresource":"status","time":"2026-12-26T12:46:37Z"}]
  name: settings-configmap
  namespace: shop
  ownerReferences:
  - apiVersion: v1
    blockOwnerDeletion: true
    controller: true
    kind: ConfigMap
    name: settings
    uid: 72d64069-7e22-4c3b-8961-63b43a76eeaa
  resourceVersion: "2205"
  uid: d637b741-b093-451a-95be-4280740acd89
spec:
  conflictResolution: Abort
  preserveResourcesOnDeletion: false
  requiredBy:
  - clusters:
    - name: member1
      replicas: 2
    - name: member2
      replicas: 3
    name: web-deployment
    namespace: shop
  resource:
    apiVersion: v1
    kind: ConfigMap
    name: settings
    namespace: shop
    resourceVersion: "2143"
    uid: 72d64069-7e22-4c3b-8961-63b43a76eeaa
status:
  aggregatedStatus:
  - applied: true
    clusterName: member1
    health: Healthy
  - applied: true
    clusterName: member2
    health: Healthy
  conditions:
  - lastTransitionTime: "2026-12-26T12:46:37Z"
    message: Every target cluster has its copy.
    reason: FullyAppliedSuccess
    status: "True"
    type: FullyApplied
---
apiVersion: work.karmada.io/v1alpha2
kind: ResourceBinding
metadata:
  annotations:
    keelson.dev/fingerprint: e84a3239c069b217
    keelson.dev/rollout: "{\"phase\":\"Progressing\",\"message\":\"Stage member2 waits for approval.\",\"target\":\"fa06e94d315a3ba3\",\"stable\":\"4fdb1f1c16882907\",\"inputs\":\"8475e9e8b375e5e4\",\"awaiting\":\"member2\",\"steps\":[{\"cluster\":\"member1\",\"stage\":\"member1\",\"state\":\"Passed\",\"since\":\"2026-12-26T12:46:41Z\"},{\"cluster\":\"member2\",\"stage\":\"member2\",\"state\":\"Waiting\"}]}"
    keelson.dev/rollout-strategy: gated
    policy.karmada.io/applied-placement: "{\"clusterAffinity\":{\"clusterNames\":[\"member1\",\"member2\"]}}"
    propagationpolicy.karmada.io/name: staged
    propagationpolicy.karmada.io/namespace: shop
  creationTimestamp: "2026-12-26T12:46:41Z"
  finalizers:
  - karmada.io/binding-controller
  generation: 2
  labels:
    propagationpolicy.karmada.io/permanent-id: 18483280-251b-4cc0-ab04-a8365687aa81
    resourcebinding.karmada.io/permanent-id: acd5241b-2016-467a-8c22-7e2b89a596cb
  managedFields: [{"apiVersion":"work.karmada.io/v1alpha2","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:annotations":{".":{},"f:keelson.dev/fingerprint":{},"f:keelson.dev/rollout":{},"f:keelson.dev/rollout-strategy":{},"f:policy.karmada.io/applied-placement":{},"f:propagationpolicy.karmada.io/name":{},"f:propagationpolicy.karmada.io/namespace":{}},"f:finalizers":{".":{},"v:\"karmada.io/binding-controller\"":{}},"f:labels":{".":{},"f:propagationpolicy.karmada.io/permanent-id":{},"f:resourcebinding.karmada.io/permanent-id":{}},"f:ownerReferences":{".":{},"k:{\"uid\":\"15ff9718-44df-4d6e-a934-44bd9ef53fe3\"}":{}}},"f:spec":{".":{},"f:clusters":{},"f:conflictResolution":{},"f:placement":{".":{},"f:clusterAffinity":{".":{},"f:clusterNames":{}}},"f:replicas":{},"f:resource":{".":{},"f:apiVersion":{},"f:kind":{},"f:name":{},"f:namespace":{},"f:resourceVersion":{},"f:uid":{}},"f:schedulerName":{}}},"manager":"keelson","operation":"Update","time":"2026-12-26T12:46:41Z"},{"apiVersion":"work.karmada.io/v1alpha2","fieldsType":"FieldsV1","fieldsV1":{"f:status":{".":{},"f:aggregatedStatus":{},"f:conditions":{},"f:lastScheduledTime":{},"f:schedulerObservedGeneration":{}}},"manager":"keelson","operation":"Update","subresource":"status","time":"2026-12-26T12:46:41Z"}]
  name: staged-deployment
  namespace: shop
  ownerReferences:
  - apiVersion: apps/v1
    blockOwnerDeletion: true
    controller: true
    kind: Deployment
    name: staged
    uid: 15ff9718-44df-4d6e-a934-44bd9ef53fe3
  resourceVersion: "2438"
  uid: adec9a72-2634-4319-8a36-8a565c7a93d5
spec:
  clusters:
  - name: member1
    replicas: 2
  - name: member2
    replicas: 2
  conflictResolution: Abort
  placement:
    clusterAffinity:
      clusterNames:
      - member1
      - member2
  replicas: 2
  resource:
    apiVersion: apps/v1
    kind: Deployment
    name: staged
    namespace: shop
    resourceVersion: "2424"
    uid: 15ff9718-44df-4d6e-a934-44bd9ef53fe3
  schedulerName: default-scheduler
status:
  aggregatedStatus:
  - applied: true
    clusterName: member1
    health: Healthy
    status:
      availableReplicas: 2
      generation: 2
      observedGeneration: 2
      readyReplicas: 2
      replicas: 2
      resourceTemplateGeneration: 3
      specReplicas: 2
      updatedReplicas: 2
  - applied: true
    clusterName: member2
    health: Healthy
    status:
      availableReplicas: 2
      generation: 1
      observedGeneration: 1
      readyReplicas: 2
      replicas: 2
      resourceTemplateGeneration: 2
      specReplicas: 2
      updatedReplicas: 2
  conditions:
  - lastTransitionTime: "2026-12-26T12:46:41Z"
    message: It has its clusters.
    reason: Success
    status: "True"
    type: Scheduled
  - lastTransitionTime: "2026-12-26T12:46:41Z"
    message: "member2: its rollout keeps it on an earlier revision"
    reason: FullyAppliedFailed
    status: "False"
    type: FullyApplied
  lastScheduledTime: "2026-12-26T12:46:41Z"
  schedulerObservedGeneration: 2
---
apiVersion: work.karmada.io/v1alpha2
kind: ResourceBinding
metadata:
  annotations:
    keelson.dev/fingerprint: 80bcf7d81533bbaa
    policy.karmada.io/applied-placement: "{\"replicaScheduling\":{\"replicaSchedulingType\":\"Divided\",\"replicaDivisionPreference\":\"Weighted\",\"weightPreference\":{\"staticWeightList\":[{\"targetCluster\":{\"clusterNames\":[\"member1\"]},\"weight\":2},{\"targetCluster\":{\"clusterNames\":[\"member2\"]},\"weight\":3}]}}}"
    propagationpolicy.karmada.io/name: web
    propagationpolicy.karmada.io/namespace: shop
    resourcebinding.karmada.io/dependencies: "[{\"apiVersion\":\"v1\",\"kind\":\"ConfigMap\",\"namespace\":\"shop\",\"name\":\"settings\"},{\"apiVersion\":\"v1\",\"kind\":\"ServiceAccount\",\"namespace\":\"shop\",\"name\":\"web\"}]"
  creationTimestamp: "2026-12-26T12:46:37Z"
  finalizers:
  - karmada.io/binding-dependencies-distributor
  - karmada.io/binding-controller
  generation: 1
  labels:
    propagationpolicy.karmada.io/permanent-id: 2122d8a5-5ab6-4416-8597-ab74d0474e64
    resourcebinding.karmada.io/permanent-id: e90200a7-843c-4eaa-a755-23eeaaec7f23
  managedFields: [{"apiVersion":"work.karmada.io/v1alpha2","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:annotations":{".":{},"f:keelson.dev/fingerprint":{},"f:policy.karmada.io/applied-placement":{},"f:propagationpolicy.karmada.io/name":{},"f:propagationpolicy.karmada.io/namespace":{},"f:resourcebinding.karmada.io/dependencies":{}},"f:finalizers":{".":{},"v:\"karmada.io/binding-controller\"":{},"v:\"karmada.io/binding-dependencies-distributor\"":{}},"f:labels":{".":{},"f:propagationpolicy.karmada.io/permanent-id":{},"f:resourcebinding.karmada.io/permanent-id":{}},"f:ownerReferences":{".":{},"k:{\"uid\":\"45293993-a6d3-444d-86bb-6410999b4843\"}":{}}},"f:spec":{".":{},"f:clusters":{},"f:conflictResolution":{},"f:placement":{".":{},"f:replicaScheduling":{".":{},"f:replicaDivisionPreference":{},"f:replicaSchedulingType":{},"f:weightPreference":{".":{},"f:staticWeightList":{}}}},"f:propagateDeps":{},"f:replicas":{},"f:resource":{".":{},"f:apiVersion":{},"f:kind":{},"f:name":{},"f:namespace":{},"f:resourceVersion":{},"f:uid":{}},"f:schedulerName":{}}},"manager":"keelson","operation":"Update","time":"2026-12-26T12:46:37Z"},{"apiVersion":"work.karmada.io/v1alpha2","fieldsType":"FieldsV1","fieldsV1":{"f:status":{".":{},"f:aggregatedStatus":{},"f:conditions":{},"f:lastScheduledTime":{},"f:schedulerObservedGeneration":{}}},"manager":"keelson","operation":"Update","subresource":"status","time":"2026-12-26T12:46:38Z"}]
  name: web-deployment
  namespace: shop
  ownerReferences:
  - apiVersion: apps/v1
    blockOwnerDeletion: true
    controller: true
    kind: Deployment
    name: web
    uid: 45293993-a6d3-444d-86bb-6410999b4843
  resourceVersion: "2242"
  uid: a12254a3-3a78-48e7-953f-91a7e78db5be
spec:
  clusters:
  - name: member1
    replicas: 2
  - name: member2
    replicas: 3
  conflictResolution: Abort
  placement:
    replicaScheduling:
      replicaDivisionPreference: Weighted
      replicaSchedulingType: Divided
      weightPreference:
        staticWeightList:
        - targetCluster:
            clusterNames:
            - member1
          weight: 2
        - targetCluster:
            clusterNames:
            - member2
          weight: 3
  propagateDeps: true
  replicas: 5
  resource:
    apiVersion: apps/v1
    kind: Deployment
    name: web
    namespace: shop
    resourceVersion: "2151"
    uid: 45293993-a6d3-444d-86bb-6410999b4843
  schedulerName: default-scheduler
status:
  aggregatedStatus:
  - applied: true
    clusterName: member1
    health: Healthy
    status:
      availableReplicas: 2
      generation: 1
      observedGeneration: 1
      readyReplicas: 2
      replicas: 2
      resourceTemplateGeneration: 2
      specReplicas: 2
      updatedReplicas: 2
  - applied: true
    clusterName: member2
    health: Healthy
    status:
      availableReplicas: 3
      generation: 1
      observedGeneration: 1
      readyReplicas: 3
      replicas: 3
      resourceTemplateGeneration: 2
      specReplicas: 3
      updatedReplicas: 3
  conditions:
  - lastTransitionTime: "2026-12-26T12:46:38Z"
    message: It has its clusters.
    reason: Success
    status: "True"
    type: Scheduled
  - lastTransitionTime: "2026-12-26T12:46:38Z"
    message: Every target cluster has its copy.
    reason: FullyAppliedSuccess
    status: "True"
    type: FullyApplied
  lastScheduledTime: "2026-12-26T12:46:38Z"
  schedulerObservedGeneration: 1
---
apiVersion: work.karmada.io/v1alpha2
kind: ResourceBinding
metadata:
  annotations:
    keelson.dev/fingerprint: b728db3c8074b81c
  creationTimestamp: "2026-12-26T12:46:37Z"
  finalizers:
  - karmada.io/binding-controller
  generation: 1
  labels:
    resourcebinding.karmada.io/depended-by-8546649456: e90200a7-843c-4eaa-a755-23eeaaec7f23
    resourcebinding.karmada.io/permanent-id: 7bf1cec4-5b34-491d-b192-f6f8ac7a17fa
  managedFields: [{"apiVersion":"work.karmada.io/v1alpha2","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:annotations":{".":{},"f:keelson.dev/fingerprint":{}},"f:finalizers":{".":{},"v:\"karmada.io/binding-controller\"":{}},"f:labels":{".":{},"f:resourcebinding.karmada.io/depended-by-8546649456":{},"f:resourcebinding.karmada.io/permanent-id":{}},"f:ownerReferences":{".":{},"k:{\"uid\":\"d885aef2-2152-4dbe-8dd6-d604f7e0c1ae\"}":{}}},"f:spec":{".":{},"f:conflictResolution":{},"f:preserveResourcesOnDeletion":{},"f:requiredBy":{},"f:resource":{".":{},"f:apiVersion":{},"f:kind":{},"f:name":{},"f:namespace":{},"f:resourceVersion":{},"f:uid":{}}}},"manager":"keelson","operation":"Update","time":"2026-12-26T12:46:37Z"},{"apiVersion":"work.karmada.io/v1alpha2","fieldsType":"FieldsV1","fieldsV1":{"f:status":{".":{},"f:aggregatedStatus":{},"f:conditions":{}}},"manager":"keelson","operation":"Update","subresource":"status","time":"2026-12-26T12:46:37Z"}]
  name: web-serviceaccount
  namespace: shop
  ownerReferences:
  - apiVersion: v1
    blockOwnerDeletion: true
    controller: true
    kind: ServiceAccount
    name: web
    uid: d885aef2-2152-4dbe-8dd6-d604f7e0c1ae
  resourceVersion: "2212"
  uid: dd369e01-0fd0-4afb-b9c8-15678e6e5659
spec:
  conflictResolution: Abort
  preserveResourcesOnDeletion: false
  requiredBy:
  - clusters:
    - name: member1
      replicas: 2
    - name: member2
      replicas: 3
    name: web-deployment
    namespace: shop
  resource:
    apiVersion: v1
    kind: ServiceAccount
    name: web
    namespace: shop
    resourceVersion: "2145"
    uid: d885aef2-2152-4dbe-8dd6-d604f7e0c1ae
status:
  aggregatedStatus:
  - applied: true
    clusterName: member1
    health: Healthy
  - applied: true
    clusterName: member2
    health: Healthy
  conditions:
  - lastTransitionTime: "2026-12-26T12:46:37Z"
    message: Every target cluster has its copy.
    reason: FullyAppliedSuccess
    status: "True"
    type: FullyApplied
