apiVersion: networking.karmada.io/v1alpha1
kind: MultiClusterService
metadata: {name: stock, namespace: shop}
spec:
  types: [CrossCluster]
  providerClusters: [{name: ${provider}}]
  consumerClusters: [{name: ${consumer}}]
---
apiVersion: v1
kind: Service
metadata: {name: stock, namespace: shop}
spec:
  selector: {app: stock}
  ports: [{port: 80, targetPort: 8090}]
---
apiVersion: policy.karmada.io/v1alpha1
kind: PropagationPolicy
metadata: {name: stock, namespace: shop}
spec:
  resourceSelectors:
    - {apiVersion: apps/v1, kind: Deployment, name: stock}
  placement:
    clusterAffinity: {clusterNames: [${provider}]}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: stock, namespace: shop}
spec:
  selector: {matchLabels: {app: stock}}
  template:
    metadata: {labels: {app: stock}}
    spec:
      # The clusters' pod networks are not connected, so the pod takes its node's address.
      hostNetwork: true
      terminationGracePeriodSeconds: 1
      containers:
        - name: stock
          image: ${busybox_image}
          command: [busybox, httpd, -f, -p, "8090", -h, /etc]
