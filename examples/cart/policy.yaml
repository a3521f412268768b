apiVersion: policy.karmada.io/v1alpha1
kind: PropagationPolicy
metadata:
  name: cart
  annotations:
    keelson.dev/tracking-annotations: strip
spec:
  resourceSelectors:
    - apiVersion: apps/v1
      kind: Deployment
      name: cart
  propagateDeps: true
  placement: {}
