apiVersion: operator.karmada.io/v1alpha1
kind: Karmada
metadata: {name: inside, namespace: tenants}
spec:
  components:
    etcd:
      local:
        imageRepository: ${server_registry}/etcd
        imageTag: ${etcd_tag}
        volumeData:
          volumeClaim:
            spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
    karmadaAPIServer:
      imageRepository: ${server_registry}/kube-apiserver
      imageTag: ${kubernetes_tag}
      serviceType: NodePort
    kubeControllerManager:
      imageRepository: ${server_registry}/kube-controller-manager
---
apiVersion: operator.karmada.io/v1alpha1
kind: Karmada
metadata:
  name: outside
  namespace: tenants
  annotations: {keelson.dev/etcd-prefix: /outside}
spec:
  components:
    etcd:
      external:
        endpoints:
          - https://${etcd_address}:2379
        secretRef: {namespace: tenants, name: etcd-access}
    karmadaAPIServer:
      imageRepository: ${server_registry}/kube-apiserver
      imageTag: ${kubernetes_tag}
      serviceType: NodePort
    kubeControllerManager:
      imageRepository: ${server_registry}/kube-controller-manager
