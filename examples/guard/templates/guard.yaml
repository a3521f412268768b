apiVersion: apps/v1
kind: Deployment
metadata:
  name: guard
  labels: &labels
    app.kubernetes.io/name: guard
spec:
  selector:
    matchLabels: *labels
  template:
    metadata:
      labels: *labels
    spec:
      containers:
        - name: guard
          image: nginx:1.28
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: guard
  labels:
    app.kubernetes.io/name: guard
webhooks:
  - name: guard.example.com
    clientConfig:
      service: {name: guard, namespace: {{ .Release.Namespace }}}
    rules:
      - {apiGroups: [""], apiVersions: [v1], resources: [configmaps], operations: [CREATE]}
    objectSelector:
      matchLabels: {example.com/guarded: "true"}
    sideEffects: None
    admissionReviewVersions: [v1]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: guard-leader-election
  namespace: kube-system
  labels:
    app.kubernetes.io/name: guard
rules:
  - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [get, create, update]}
