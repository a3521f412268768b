# What each cluster reports, as in a binding's status.aggregatedStatus.
clusterName: member1
applied: true
health: Healthy
status:
  up: 2
---
clusterName: member2
applied: true
health: Unhealthy
status:
  up: 3
