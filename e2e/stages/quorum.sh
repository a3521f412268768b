# The production layout of docs/install.md: three etcd members on volumes, and two of everything else.

replicated() { host --namespace replicated "$@"; }
namespace=replicated init --etcd-storage-mode PVC --etcd-pvc-size 1Gi --etcd-replicas 3 \
  --karmada-apiserver-replicas 2 --karmada-kube-controller-manager-replicas 2
eventually 'three members are ready' prints 3 field replicated .status.readyReplicas statefulset karmada-etcd
eventually 'one of them may be evicted' prints 1 field replicated .status.disruptionsAllowed pdb karmada-etcd
hub create configmap ledger

# A cordoned node keeps the member away.
for member in 0 1 2; do
  host cordon "$(node_of host)"
  replicated delete pod "karmada-etcd-$member"
  eventually "the hub takes a write without member $member" hub annotate --overwrite configmap ledger "without-$member=written"
  host uncordon "$(node_of host)"
  eventually 'which then rejoins' prints True condition replicated Ready pod "karmada-etcd-$member"
done
eventually 'no write was lost' prints 'written written written' field hub '.metadata.annotations.*' configmap ledger

namespace=replicated deinit --yes --purge-namespace
rm "$state/hub.kubeconfig"
eventually 'a purge takes the claims too' is_as_new host
