namespace: cart
labels:
  - pairs: {app.kubernetes.io/part-of: cart}
resources: [namespace.yaml, policy.yaml, deployment.yaml]
configMapGenerator:
  - name: cart
    literals: [CURRENCY=EUR]
