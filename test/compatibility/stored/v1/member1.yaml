---
apiVersion: v1
kind: Namespace
metadata:
  creationTimestamp: "2026-12-26T12:46:36Z"
  labels:
    karmada.io/system: "true"
    kubernetes.io/metadata.name: karmada-cluster
  managedFields: [{"apiVersion":"v1","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:labels":{".":{},"f:karmada.io/system":{},"f:kubernetes.io/metadata.name":{}}}},"manager":"keelson","operation":"Update","time":"2026-12-26T12:46:36Z"}]
  name: karmada-cluster
  resourceVersion: "2072"
  uid: 52a0fc69-7daf-4cc2-aaa4-e609c5fe601c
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
    kubernetes.io/service-account.uid: 5dab4131-651a-4905-8303-fac6cdc20756
  creationTimestamp: "2026-12-26T12:46:36Z"
  labels:
    karmada.io/system: "true"
  managedFields: [{"apiVersion":"v1","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:annotations":{".":{},"f:kubernetes.io/service-account.name":{}},"f:labels":{".":{},"f:karmada.io/system":{}}},"f:type":{}},"manager":"keelson","operation":"Update","time":"2026-12-26T12:46:36Z"},{"apiVersion":"v1","fieldsType":"FieldsV1","fieldsV1":{"f:data":{".":{},"f:ca.crt":{},"f:namespace":{},"f:token":{}},"f:metadata":{"f:annotations":{"f:kubernetes.io/service-account.uid":{}}}},"manager":"kube-controller-manager","operation":"Update","time":"2026-12-26T12:46:36Z"}]
  name: karmada-impersonator
  namespace: karmada-cluster
  resourceVersion: "2080"
  uid: 831f6fd5-e699-41bb-a020-7fe36f0d4535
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
    kubernetes.io/service-account.name: karmada-member1
    kubernetes.io/service-account.uid: 92767a9a-77c5-4628-abf1-5941299367de
  creationTimestamp: "2026-12-26T12:46:36Z"
  labels:
    karmada.io/system: "true"
    kubernetes.io/legacy-token-last-used: "2026-12-26"
  managedFields: [{"apiVersion":"v1","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:annotations":{".":{},"f:kubernetes.io/service-account.name":{}},"f:labels":{".":{},"f:karmada.io/system":{}}},"f:type":{}},"manager":"keelson","operation":"Update","time":"2026-12-26T12:46:36Z"},{"apiVersion":"v1","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:labels":{"f:kubernetes.io/legacy-token-last-used":{}}}},"manager":"kube-apiserver","operation":"Update","time":"2026-12-26T12:46:36Z"},{"apiVersion":"v1","fieldsType":"FieldsV1","fieldsV1":{"f:data":{".":{},"f:ca.crt":{},"f:namespace":{},"f:token":{}},"f:metadata":{"f:annotations":{"f:kubernetes.io/service-account.uid":{}}}},"manager":"kube-controller-manager","operation":"Update","time":"2026-12-26T12:46:36Z"}]
  name: karmada-member1
  namespace: karmada-cluster
  resourceVersion: "2090"
  uid: d09ef571-9b8f-4207-81c0-3173ca395001
type: kubernetes.io/service-account-token
---
apiVersion: v1
kind: ServiceAccount
metadata:
  creationTimestamp: "2026-12-26T12:46:36Z"
  labels:
    karmada.io/system: "true"
  managedFields: [{"apiVersion":"v1","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:labels":{".":{},"f:karmada.io/system":{}}}},"manager":"keelson","operation":"Update","time":"2026-12-26T12:46:36Z"}]
  name: karmada-impersonator
  namespace: karmada-cluster
  resourceVersion: "2074"
  uid: 5dab4131-651a-4905-8303-fac6cdc20756
---
apiVersion: v1
kind: ServiceAccount
metadata:
  annotations:
    keelson.dev/hub-id: d88c1aed-1435-4e6b-a5ec-e83c776ed2d9
  creationTimestamp: "2026-12-26T12:46:36Z"
  labels:
    karmada.io/system: "true"
  managedFields: [{"apiVersion":"v1","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:annotations":{".":{},"f:keelson.dev/hub-id":{}},"f:labels":{".":{},"f:karmada.io/system":{}}}},"manager":"keelson","operation":"Update","time":"2026-12-26T12:46:36Z"}]
  name: karmada-member1
  namespace: karmada-cluster
  resourceVersion: "2073"
  uid: 92767a9a-77c5-4628-abf1-5941299367de
---
apiVersion: v1
kind: Namespace
metadata:
  creationTimestamp: "2026-12-26T12:46:29Z"
  labels:
    kubernetes.io/metadata.name: kube-system
  managedFields: [{"apiVersion":"v1","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:labels":{".":{},"f:kubernetes.io/metadata.name":{}}}},"manager":"kube-apiserver","operation":"Update","time":"2026-12-26T12:46:29Z"}]
  name: kube-system
  resourceVersion: "19"
  uid: 7a1edcfe-dc97-4fb3-b126-13ffcf07bfee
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
    work.karmada.io/namespace: karmada-es-member1
  creationTimestamp: "2026-12-26T12:46:37Z"
  labels:
    karmada.io/managed: "true"
    kubernetes.io/metadata.name: shop
    work.karmada.io/permanent-id: 46da463b-3406-4c36-b42e-9d9d5aac7b6f
  managedFields: [{"apiVersion":"v1","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:annotations":{".":{},"f:resourcetemplate.karmada.io/managed-annotations":{},"f:resourcetemplate.karmada.io/managed-labels":{},"f:resourcetemplate.karmada.io/uid":{},"f:work.karmada.io/name":{},"f:work.karmada.io/namespace":{}},"f:labels":{".":{},"f:karmada.io/managed":{},"f:kubernetes.io/metadata.name":{},"f:work.karmada.io/permanent-id":{}}},"f:spec":{"f:finalizers":{}}},"manager":"keelson","operation":"Update","time":"2026-12-26T12:46:37Z"}]
  name: shop
  resourceVersion: "2132"
  uid: 620ae71f-420d-4eb2-9360-de386534f352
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
    work.karmada.io/namespace: karmada-es-member1
  creationTimestamp: "2026-12-26T12:46:41Z"
  labels:
    karmada.io/managed: "true"
    propagationpolicy.karmada.io/permanent-id: d483619f-3027-4618-9d78-8720f377c431
    resourcebinding.karmada.io/permanent-id: 2619745b-cdfb-4841-87db-06e725df6c3c
    work.karmada.io/permanent-id: 630efbd1-c661-4193-b094-b07bb359a32d
  managedFields: [{"apiVersion":"v1","fieldsType":"FieldsV1","fieldsV1":{"f:data":{".":{},"f:edition":{}},"f:metadata":{"f:annotations":{".":{},"f:propagationpolicy.karmada.io/name":{},"f:propagationpolicy.karmada.io/namespace":{},"f:resourcebinding.karmada.io/name":{},"f:resourcebinding.karmada.io/namespace":{},"f:resourcetemplate.karmada.io/managed-annotations":{},"f:resourcetemplate.karmada.io/managed-labels":{},"f:resourcetemplate.karmada.io/uid":{},"f:work.karmada.io/conflict-resolution":{},"f:work.karmada.io/name":{},"f:work.karmada.io/namespace":{}},"f:labels":{".":{},"f:karmada.io/managed":{},"f:propagationpolicy.karmada.io/permanent-id":{},"f:resourcebinding.karmada.io/permanent-id":{},"f:work.karmada.io/permanent-id":{}}}},"manager":"keelson","operation":"Update","time":"2026-12-26T12:46:41Z"}]
  name: held
  namespace: shop
  resourceVersion: "2362"
  uid: a0ad33b6-6841-45c4-8161-93161cacfc26
---
apiVersion: v1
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
  creationTimestamp: "2026-12-26T12:46:41Z"
  labels:
    karmada.io/managed: "true"
    propagationpolicy.karmada.io/permanent-id: 6a8e63e1-e07c-48f7-bdc0-b29ac073e5e0
    resourcebinding.karmada.io/permanent-id: 7e010218-e7cf-4475-98d4-0ccb639c5976
    work.karmada.io/permanent-id: c2c5a6eb-adf6-41d3-bf57-1a0c1d58781c
  managedFields: [{"apiVersion":"v1","fieldsType":"FieldsV1","fieldsV1":{"f:data":{".":{},"f:edition":{}},"f:metadata":{"f:annotations":{".":{},"f:propagationpolicy.karmada.io/name":{},"f:propagationpolicy.karmada.io/namespace":{},"f:resourcebinding.karmada.io/name":{},"f:resourcebinding.karmada.io/namespace":{},"f:resourcetemplate.karmada.io/managed-annotations":{},"f:resourcetemplate.karmada.io/managed-labels":{},"f:resourcetemplate.karmada.io/uid":{},"f:work.karmada.io/conflict-resolution":{},"f:work.karmada.io/name":{},"f:work.karmada.io/namespace":{}},"f:labels":{".":{},"f:karmada.io/managed":{},"f:propagationpolicy.karmada.io/permanent-id":{},"f:resourcebinding.karmada.io/permanent-id":{},"f:work.karmada.io/permanent-id":{}}}},"manager":"keelson","operation":"Update","time":"2026-12-26T12:46:41Z"}]
  name: lazy
  namespace: shop
  resourceVersion: "2388"
  uid: e2309ca6-0f9a-46c3-9078-bf0cd3dad116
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
    work.karmada.io/namespace: karmada-es-member1
  creationTimestamp: "2026-12-26T12:46:37Z"
  labels:
    karmada.io/managed: "true"
    resourcebinding.karmada.io/permanent-id: 6f7fbe62-65e9-4dc4-a3d8-c1781ec7cd06
    work.karmada.io/permanent-id: 57d24ce0-ac0f-4cdb-992a-4bfafe29d0f6
  managedFields: [{"apiVersion":"v1","fieldsType":"FieldsV1","fieldsV1":{"f:data":{".":{},"f:edition":{}},"f:metadata":{"f:annotations":{".":{},"f:resourcebinding.karmada.io/name":{},"f:resourcebinding.karmada.io/namespace":{},"f:resourcetemplate.karmada.io/managed-annotations":{},"f:resourcetemplate.karmada.io/managed-labels":{},"f:resourcetemplate.karmada.io/uid":{},"f:work.karmada.io/conflict-resolution":{},"f:work.karmada.io/name":{},"f:work.karmada.io/namespace":{}},"f:labels":{".":{},"f:karmada.io/managed":{},"f:resourcebinding.karmada.io/permanent-id":{},"f:work.karmada.io/permanent-id":{}}}},"manager":"keelson","operation":"Update","time":"2026-12-26T12:46:37Z"}]
  name: settings
  namespace: shop
  resourceVersion: "2170"
  uid: 5583bef9-19ca-4def-94c8-3604958e333e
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
    work.karmada.io/namespace: karmada-es-member1
  creationTimestamp: "2026-12-26T12:46:37Z"
  labels:
    karmada.io/managed: "true"
    resourcebinding.karmada.io/permanent-id: 7bf1cec4-5b34-491d-b192-f6f8ac7a17fa
    work.karmada.io/permanent-id: fea16dc3-b235-43a7-be0e-a1feb40baf0f
  managedFields: [{"apiVersion":"v1","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:annotations":{".":{},"f:resourcebinding.karmada.io/name":{},"f:resourcebinding.karmada.io/namespace":{},"f:resourcetemplate.karmada.io/managed-annotations":{},"f:resourcetemplate.karmada.io/managed-labels":{},"f:resourcetemplate.karmada.io/uid":{},"f:work.karmada.io/conflict-resolution":{},"f:work.karmada.io/name":{},"f:work.karmada.io/namespace":{}},"f:labels":{".":{},"f:karmada.io/managed":{},"f:resourcebinding.karmada.io/permanent-id":{},"f:work.karmada.io/permanent-id":{}}},"f:secrets":{".":{},"k:{\"name\":\"web-key\"}":{}}},"manager":"keelson","operation":"Update","time":"2026-12-26T12:46:37Z"}]
  name: web
  namespace: shop
  resourceVersion: "2176"
  uid: 44d71f5c-df44-495e-9d45-599e67088280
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
    work.karmada.io/namespace: karmada-es-member1
  creationTimestamp: "2026-12-26T12:46:38Z"
  labels:
    karmada.io/managed: "true"
    propagationpolicy.karmada.io/permanent-id: 7b8d9de4-4f95-4cc1-8a06-fa68ef6a47e4
    resourcebinding.karmada.io/permanent-id: 92c823c9-43dd-4d08-9e5c-9ddfc97d97e5
    work.karmada.io/permanent-id: 77bb0b36-b319-465f-928d-616e7f04782a
  managedFields: [{"apiVersion":"v1","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:annotations":{".":{},"f:propagationpolicy.karmada.io/name":{},"f:propagationpolicy.karmada.io/namespace":{},"f:resourcebinding.karmada.io/name":{},"f:resourcebinding.karmada.io/namespace":{},"f:resourcetemplate.karmada.io/managed-annotations":{},"f:resourcetemplate.karmada.io/managed-labels":{},"f:resourcetemplate.karmada.io/uid":{},"f:work.karmada.io/conflict-resolution":{},"f:work.karmada.io/name":{},"f:work.karmada.io/namespace":{}},"f:labels":{".":{},"f:karmada.io/managed":{},"f:propagationpolicy.karmada.io/permanent-id":{},"f:resourcebinding.karmada.io/permanent-id":{},"f:work.karmada.io/permanent-id":{}}},"f:spec":{"f:internalTrafficPolicy":{},"f:ipFamilies":{},"f:ipFamilyPolicy":{},"f:ports":{".":{},"k:{\"port\":80,\"protocol\":\"TCP\"}":{".":{},"f:port":{},"f:protocol":{},"f:targetPort":{}}},"f:sessionAffinity":{},"f:type":{}}},"manager":"keelson","operation":"Update","time":"2026-12-26T12:46:38Z"}]
  name: front
  namespace: shop
  resourceVersion: "2260"
  uid: 24ec82af-efeb-46bb-aa64-740fd493b27c
spec:
  clusterIP: "127.96.235.21"
  clusterIPs:
  - "127.96.235.21"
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
  resourceVersion: "2065"
  uid: 2d2ff67f-066a-4a88-885a-3dcb7326ea41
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
  creationTimestamp: "2026-12-26T12:46:41Z"
  generation: 2
  labels:
    karmada.io/managed: "true"
    propagationpolicy.karmada.io/permanent-id: 18483280-251b-4cc0-ab04-a8365687aa81
    resourcebinding.karmada.io/permanent-id: acd5241b-2016-467a-8c22-7e2b89a596cb
    work.karmada.io/permanent-id: 83c4bbb6-1f60-4da2-a76f-64ccfa7c5615
  managedFields: [{"apiVersion":"apps/v1","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:annotations":{".":{},"f:propagationpolicy.karmada.io/name":{},"f:propagationpolicy.karmada.io/namespace":{},"f:resourcebinding.karmada.io/name":{},"f:resourcebinding.karmada.io/namespace":{},"f:resourcetemplate.karmada.io/generation":{},"f:resourcetemplate.karmada.io/managed-annotations":{},"f:resourcetemplate.karmada.io/managed-labels":{},"f:resourcetemplate.karmada.io/uid":{},"f:work.karmada.io/conflict-resolution":{},"f:work.karmada.io/name":{},"f:work.karmada.io/namespace":{}},"f:labels":{".":{},"f:karmada.io/managed":{},"f:propagationpolicy.karmada.io/permanent-id":{},"f:resourcebinding.karmada.io/permanent-id":{},"f:work.karmada.io/permanent-id":{}}},"f:spec":{"f:progressDeadlineSeconds":{},"f:replicas":{},"f:revisionHistoryLimit":{},"f:selector":{},"f:strategy":{"f:rollingUpdate":{".":{},"f:maxSurge":{},"f:maxUnavailable":{}},"f:type":{}},"f:template":{"f:metadata":{"f:labels":{".":{},"f:app":{}}},"f:spec":{"f:containers":{"k:{\"name\":\"main\"}":{".":{},"f:image":{},"f:imagePullPolicy":{},"f:name":{},"f:resources":{},"f:terminationMessagePath":{},"f:terminationMessagePolicy":{}}},"f:dnsPolicy":{},"f:restartPolicy":{},"f:schedulerName":{},"f:securityContext":{},"f:terminationGracePeriodSeconds":{}}}}},"manager":"keelson","operation":"Update","time":"2026-12-26T12:46:41Z"},{"apiVersion":"apps/v1","fieldsType":"FieldsV1","fieldsV1":{"f:status":{"f:availableReplicas":{},"f:observedGeneration":{},"f:readyReplicas":{},"f:replicas":{},"f:updatedReplicas":{}}},"manager":"unknown","operation":"Update","subresource":"status","time":"2026-12-26T12:46:41Z"}]
  name: staged
  namespace: shop
  resourceVersion: "2432"
  uid: f25d6fd2-4a09-4baa-beea-4bc0fdf1bc64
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
  availableReplicas: 2
  observedGeneration: 2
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
    work.karmada.io/namespace: karmada-es-member1
  creationTimestamp: "2026-12-26T12:46:37Z"
  generation: 1
  labels:
    karmada.io/managed: "true"
    propagationpolicy.karmada.io/permanent-id: 2122d8a5-5ab6-4416-8597-ab74d0474e64
    resourcebinding.karmada.io/permanent-id: e90200a7-843c-4eaa-a755-23eeaaec7f23
    work.karmada.io/permanent-id: e88286ef-7f7a-4e23-8f17-0befbb00666c
  managedFields: [{"apiVersion":"apps/v1","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:annotations":{".":{},"f:propagationpolicy.karmada.io/name":{},"f:propagationpolicy.karmada.io/namespace":{},"f:resourcebinding.karmada.io/name":{},"f:resourcebinding.karmada.io/namespace":{},"f:resourcetemplate.karmada.io/generation":{},"f:resourcetemplate.karmada.io/managed-annotations":{},"f:resourcetemplate.karmada.io/managed-labels":{},"f:resourcetemplate.karmada.io/uid":{},"f:work.karmada.io/conflict-resolution":{},"f:work.karmada.io/name":{},"f:work.karmada.io/namespace":{}},"f:labels":{".":{},"f:karmada.io/managed":{},"f:propagationpolicy.karmada.io/permanent-id":{},"f:resourcebinding.karmada.io/permanent-id":{},"f:work.karmada.io/permanent-id":{}}},"f:spec":{"f:progressDeadlineSeconds":{},"f:replicas":{},"f:revisionHistoryLimit":{},"f:selector":{},"f:strategy":{"f:rollingUpdate":{".":{},"f:maxSurge":{},"f:maxUnavailable":{}},"f:type":{}},"f:template":{"f:metadata":{"f:labels":{".":{},"f:app":{}}},"f:spec":{"f:containers":{"k:{\"name\":\"main\"}":{".":{},"f:image":{},"f:imagePullPolicy":{},"f:name":{},"f:resources":{},"f:terminationMessagePath":{},"f:terminationMessagePolicy":{}}},"f:dnsPolicy":{},"f:restartPolicy":{},"f:schedulerName":{},"f:securityContext":{},"f:serviceAccount":{},"f:serviceAccountName":{},"f:terminationGracePeriodSeconds":{},"f:volumes":{".":{},"k:{\"name\":\"settings\"}":{".":{},"f:configMap":{".":{},"f:defaultMode":{},"f:name":{}},"f:name":{}}}}}}},"manager":"keelson","operation":"Update","time":"2026-12-26T12:46:37Z"},{"apiVersion":"apps/v1","fieldsType":"FieldsV1","fieldsV1":{"f:status":{"f:availableReplicas":{},"f:observedGeneration":{},"f:readyReplicas":{},"f:replicas":{},"f:updatedReplicas":{}}},"manager":"unknown","operation":"Update","subresource":"status","time":"2026-12-26T12:46:38Z"}]
  name: web
  namespace: shop
  resourceVersion: "2238"
  uid: f5fed4ec-eb62-421a-a74a-06b4ac99f362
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
  availableReplicas: 2
  observedGeneration: 1
  readyReplicas: 2
  replicas: 2
  updatedReplicas: 2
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
    work.karmada.io/namespace: karmada-es-member1
  creationTimestamp: "2026-12-26T12:46:40Z"
  generation: 1
  labels:
    karmada.io/managed: "true"
    propagationpolicy.karmada.io/permanent-id: fa0b697f-a750-4bd7-91b0-388529d5b382
    resourcebinding.karmada.io/permanent-id: 0a0c07c2-0988-47a5-9c42-f1924097b6fc
    work.karmada.io/permanent-id: b4e6f772-9b95-4389-bd62-f5142a381ff4
  managedFields: [{"apiVersion":"example.com/v1","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:annotations":{".":{},"f:propagationpolicy.karmada.io/name":{},"f:propagationpolicy.karmada.io/namespace":{},"f:resourcebinding.karmada.io/name":{},"f:resourcebinding.karmada.io/namespace":{},"f:resourcetemplate.karmada.io/generation":{},"f:resourcetemplate.karmada.io/managed-annotations":{},"f:resourcetemplate.karmada.io/managed-labels":{},"f:resourcetemplate.karmada.io/uid":{},"f:work.karmada.io/conflict-resolution":{},"f:work.karmada.io/name":{},"f:work.karmada.io/namespace":{}},"f:labels":{".":{},"f:karmada.io/managed":{},"f:propagationpolicy.karmada.io/permanent-id":{},"f:resourcebinding.karmada.io/permanent-id":{},"f:work.karmada.io/permanent-id":{}}},"f:spec":{".":{},"f:size":{}}},"manager":"keelson","operation":"Update","time":"2026-12-26T12:46:40Z"}]
  name: gear
  namespace: shop
  resourceVersion: "2335"
  uid: 0b02581a-0608-4393-aae4-6c6b0afa9476
spec:
  size: 2
---
apiVersion: networking.k8s.io/v1
kind: IPAddress
metadata:
  creationTimestamp: "2026-12-26T12:46:38Z"
  labels:
    ipaddress.kubernetes.io/ip-family: IPv4
    ipaddress.kubernetes.io/managed-by: ipallocator.k8s.io
  managedFields: [{"apiVersion":"networking.k8s.io/v1","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:labels":{".":{},"f:ipaddress.kubernetes.io/ip-family":{},"f:ipaddress.kubernetes.io/managed-by":{}}},"f:spec":{"f:parentRef":{".":{},"f:name":{},"f:namespace":{},"f:resource":{}}}},"manager":"kube-apiserver","operation":"Update","time":"2026-12-26T12:46:38Z"}]
  name: "127.96.235.21"
  resourceVersion: "2259"
  uid: 194a2f6a-7e3f-4fe5-a81e-22a677c5280f
spec:
  parentRef:
    name: front
    namespace: shop
    resource: services
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  creationTimestamp: "2026-12-26T12:46:36Z"
  labels:
    karmada.io/system: "true"
  managedFields: [{"apiVersion":"rbac.authorization.k8s.io/v1","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:labels":{".":{},"f:karmada.io/system":{}}},"f:roleRef":{},"f:subjects":{}},"manager":"keelson","operation":"Update","time":"2026-12-26T12:46:36Z"}]
  name: karmada-controller-manager:karmada-member1
  resourceVersion: "2076"
  uid: d07158e7-9a86-4c92-8fd6-bfa467adbc7e
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: karmada-controller-manager:karmada-member1
subjects:
- kind: ServiceAccount
  name: karmada-member1
  namespace: karmada-cluster
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  creationTimestamp: "2026-12-26T12:46:36Z"
  labels:
    karmada.io/system: "true"
  managedFields: [{"apiVersion":"rbac.authorization.k8s.io/v1","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:labels":{".":{},"f:karmada.io/system":{}}},"f:rules":{}},"manager":"keelson","operation":"Update","time":"2026-12-26T12:46:36Z"}]
  name: karmada-controller-manager:karmada-member1
  resourceVersion: "2075"
  uid: 64efd216-0e36-45c5-9f01-49c8b07a8269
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
    work.karmada.io/namespace: karmada-es-member1
  creationTimestamp: "2026-12-26T12:46:38Z"
  labels:
    clusterpropagationpolicy.karmada.io/permanent-id: 407ec943-a5ea-4fbf-bbd3-542a3d577e55
    clusterresourcebinding.karmada.io/permanent-id: 17459e75-d181-4e27-80d9-884496d54e7f
    karmada.io/managed: "true"
    work.karmada.io/permanent-id: e733d66b-80f1-422c-a2e0-7cbc9e14c8e9
  managedFields: [{"apiVersion":"rbac.authorization.k8s.io/v1","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:annotations":{".":{},"f:clusterpropagationpolicy.karmada.io/name":{},"f:clusterresourcebinding.karmada.io/name":{},"f:resourcetemplate.karmada.io/managed-annotations":{},"f:resourcetemplate.karmada.io/managed-labels":{},"f:resourcetemplate.karmada.io/uid":{},"f:work.karmada.io/conflict-resolution":{},"f:work.karmada.io/name":{},"f:work.karmada.io/namespace":{}},"f:labels":{".":{},"f:clusterpropagationpolicy.karmada.io/permanent-id":{},"f:clusterresourcebinding.karmada.io/permanent-id":{},"f:karmada.io/managed":{},"f:work.karmada.io/permanent-id":{}}}},"manager":"keelson","operation":"Update","time":"2026-12-26T12:46:38Z"}]
  name: shop-reader
  resourceVersion: "2287"
  uid: e96dedd3-e292-4b07-9145-ee78f448769f
rules: null
