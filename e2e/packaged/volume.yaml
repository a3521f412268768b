# The node has no provisioner, so claims bind to volumes such as this.
---
apiVersion: v1
kind: PersistentVolume
metadata:
  name: volume-${number}
spec:
  accessModes: [ReadWriteOnce]
  capacity: {storage: 100Gi}
  local:
    path: /var/volumes/${number}
  nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: kubernetes.io/os, operator: Exists}]}]}}
