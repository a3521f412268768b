# A real member writes this for the pods that the Service selects. A simulated one doesn't.
apiVersion: discovery.k8s.io/v1
kind: EndpointSlice
metadata:
  name: stock-1
  labels: {kubernetes.io/service-name: stock}
addressType: IPv4
endpoints: [{addresses: [198.18.0.1]}]
ports: [{name: http, port: 80}]
