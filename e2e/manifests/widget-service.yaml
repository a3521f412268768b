# The hub has this too, with no pods behind it: its ClusterIP is what the manager and the agent dial.
apiVersion: v1
kind: Service
metadata: {name: widgets, namespace: default}
spec:
  clusterIP: 10.96.0.200
  selector: {app: widgets}
  ports: [{port: 443, targetPort: 8443}]
