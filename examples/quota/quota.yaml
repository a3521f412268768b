apiVersion: policy.karmada.io/v1alpha1
kind: FederatedResourceQuota
metadata: {name: budget}
spec:
  overall: {cpu: "10", memory: 20Gi}
  staticAssignments:
    - {clusterName: member1, hard: {cpu: "6", memory: 12Gi}}
    - {clusterName: member2, hard: {cpu: "4", memory: 8Gi}}
