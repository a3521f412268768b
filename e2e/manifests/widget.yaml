apiVersion: policy.karmada.io/v1alpha1
kind: PropagationPolicy
metadata: {name: widgets, namespace: default}
spec:
  resourceSelectors: [{apiVersion: example.com/v1, kind: Widget}]
  placement:
    replicaScheduling: {replicaSchedulingType: Divided, replicaDivisionPreference: Weighted}
---
apiVersion: example.com/v1
kind: Widget
metadata: {name: gears, namespace: default}
spec: {size: 6}
