apiVersion: multicluster.x-k8s.io/v1alpha1
kind: ServiceExport
metadata: {name: stock}
---
apiVersion: policy.karmada.io/v1alpha1
kind: PropagationPolicy
metadata: {name: export}
spec:
  resourceSelectors:
    - {apiVersion: multicluster.x-k8s.io/v1alpha1, kind: ServiceExport, name: stock}
  placement:
    clusterAffinity:
      clusterNames: [member1]
---
apiVersion: multicluster.x-k8s.io/v1alpha1
kind: ServiceImport
metadata: {name: stock}
spec:
  type: ClusterSetIP
  ports: [{name: http, port: 80}]
---
apiVersion: policy.karmada.io/v1alpha1
kind: PropagationPolicy
metadata: {name: import}
spec:
  resourceSelectors:
    - {apiVersion: multicluster.x-k8s.io/v1alpha1, kind: ServiceImport, name: stock}
  placement:
    clusterAffinity:
      clusterNames: [member3]
