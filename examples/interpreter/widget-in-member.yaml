# One cluster's copy, with its share of the replicas and what its controller has added.
apiVersion: example.com/v1
kind: Widget
metadata:
  name: gears
  namespace: default
spec:
  size: 2
  cpu: 500m
  config: settings
  shard: a
status:
  up: 2
  leader: gears-0
