# One cluster, then another, and the rest only when someone says so. Real fleets would wait for minutes, not seconds.
apiVersion: keelson.dev/v1alpha1
kind: RolloutStrategy
metadata:
  name: careful
spec:
  stages:
    - name: canary
      clusters:
        clusterNames: [member1]
      soakSeconds: 3
    - name: early
      clusters:
        clusterNames: [member2]
    - name: rest
      maxConcurrency: 25%
      approval: true
  progressDeadlineSeconds: 20
  onFailure: Rollback
