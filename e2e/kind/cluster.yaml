# One node that spends little, and that outlasts a stall on a busy machine.
kind: Cluster
apiVersion: kind.x-k8s.io/v1alpha4
kubeadmConfigPatches:
  - |
    kind: ClusterConfiguration
    controllerManager: {extraArgs: {leader-elect: "false", node-monitor-grace-period: 1h}}
    scheduler: {extraArgs: {leader-elect: "false"}}
    etcd: {local: {extraArgs: {unsafe-no-fsync: "true"}}}
