apiVersion: apps/v1
kind: Deployment
metadata: {name: index}
spec:
  replicas: 4
  selector:
    matchLabels: {app: index}
  template:
    metadata:
      labels: {app: index}
    spec:
      nodeSelector: {disk: ssd}
      containers:
        - name: index
          image: nginx:1.27
          resources:
            requests: {cpu: "1"}
---
apiVersion: policy.karmada.io/v1alpha1
kind: PropagationPolicy
metadata: {name: index}
spec:
  resourceSelectors:
    - {apiVersion: apps/v1, kind: Deployment, name: index}
  placement:
    replicaScheduling:
      replicaSchedulingType: Divided
      replicaDivisionPreference: Weighted
      weightPreference: {dynamicWeight: AvailableReplicas}
