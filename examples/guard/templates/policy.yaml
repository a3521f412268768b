apiVersion: policy.karmada.io/v1alpha1
kind: ClusterPropagationPolicy
metadata:
  name: guard
  annotations:
    keelson.dev/include-namespaces: kube-system
spec:
  resourceSelectors:
    - apiVersion: apps/v1
      kind: Deployment
      labelSelector: &guard
        matchLabels: {app.kubernetes.io/name: guard}
    - apiVersion: admissionregistration.k8s.io/v1
      kind: ValidatingWebhookConfiguration
      labelSelector: *guard
    - apiVersion: rbac.authorization.k8s.io/v1
      kind: Role
      labelSelector: *guard
  placement: {}
