# A namespace on the hub reaches every member without a policy.
apiVersion: v1
kind: Namespace
metadata:
  name: demo
