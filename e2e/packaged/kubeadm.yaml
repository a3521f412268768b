# One node that spends little, and that outlasts a stall on a busy machine.
apiVersion: kubeadm.k8s.io/v1beta4
kind: InitConfiguration
localAPIEndpoint:
  advertiseAddress: ${address}
nodeRegistration:
  taints: []
  kubeletExtraArgs:
    - name: node-ip
      value: ${address}
# kube-proxy's pod is privileged, so the node runs the program itself.
skipPhases: [preflight, addon/kube-proxy]
---
apiVersion: kubeadm.k8s.io/v1beta4
kind: ClusterConfiguration
kubernetesVersion: ${kubernetes_tag}
imageRepository: ${server_registry}
encryptionAlgorithm: ECDSA-P256
networking: {podSubnet: 10.244.0.0/16, serviceSubnet: 10.96.0.0/16}
dns: {imageTag: latest}
etcd:
  local:
    # kubeadm picks etcd's flags by this tag.
    imageTag: ${etcd_tag}
    extraArgs: [{name: unsafe-no-fsync, value: "true"}]
controllerManager:
  extraArgs: [{name: leader-elect, value: "false"}, {name: node-monitor-grace-period, value: 1h}]
scheduler:
  extraArgs: [{name: leader-elect, value: "false"}]
---
apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
cgroupDriver: cgroupfs
failSwapOn: false
oomScoreAdj: 0
imageGCHighThresholdPercent: 100
evictionHard: {nodefs.available: 0%, nodefs.inodesFree: 0%, imagefs.available: 0%}
