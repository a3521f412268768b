apiVersion: search.karmada.io/v1alpha1
kind: ResourceRegistry
metadata:
  name: pods
spec:
  targetCluster: {}
  resourceSelectors:
    - {apiVersion: v1, kind: Pod}
