# The schema accepts this, and only admission refuses it.
apiVersion: policy.karmada.io/v1alpha1
kind: PropagationPolicy
metadata: {name: invalid, namespace: default}
spec:
  resourceSelectors: [{apiVersion: apps/v1, kind: Deployment}]
  placement:
    spreadConstraints: [{spreadByField: cluster, minGroups: 3, maxGroups: 2}]
