# The template, as it is on the hub.
apiVersion: example.com/v1
kind: Widget
metadata:
  name: gears
  namespace: default
spec:
  size: 6
  cpu: 500m
  config: settings
