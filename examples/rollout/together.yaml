# All that a policy claims goes to the canary, and to the rest when someone says so. Real fleets would wait for longer.
apiVersion: keelson.dev/v1alpha1
kind: RolloutStrategy
metadata:
  name: together
spec:
  scope: Policy
  batchSeconds: 2
  stages:
    - name: canary
      clusters:
        clusterNames: [member1]
    - name: production
      approval: true
  progressDeadlineSeconds: 20
  onFailure: Rollback
  deferClusters: [Cordoned, NotReady]
