# deinit keeps the data, until it is told otherwise. Then nothing is left in any cluster.

identity=$(field hub .metadata.uid --namespace shop deployment web) before=$(shop_containers)
deinit --yes
check 'deinit stops every pod' prints '' host --namespace "$namespace" get pods --output name
init
check 'init finds the data again' prints "$identity" field hub .metadata.uid --namespace shop deployment web
set_page hub reopened
eventually 'the members follow as before' members_have_page reopened
check "no member's pod was touched" prints "$before" shop_containers

eventually 'both members are Ready' members_are hub True True
hub delete namespace shop
until_shop_has_left
keelson unjoin push --kubeconfig "$state/hub.kubeconfig" --cluster-kubeconfig "$state/push.kubeconfig"
keelson unregister pull --karmada-config "$state/hub.kubeconfig" --cluster-kubeconfig "$state/pull.kubeconfig" --namespace "$namespace"
# It may hold more than the agent, so unregister leaves it.
pull delete namespace "$namespace"

etcd_files() { in_node host find /var/lib/karmada-etcd -mindepth 1; }
check "etcd's data is on the node" mentions member/snap/db etcd_files
deinit --yes --purge-namespace
rm "$state/hub.kubeconfig"
check 'and then it is not' prints '' etcd_files
check "the administrator's kubeconfig is gone" prints '' ls "$state/karmada"
for cluster in "${clusters[@]}"; do eventually "$cluster is as it was" is_as_new "$cluster"; done
