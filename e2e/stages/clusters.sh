# Starts the three clusters afresh, and notes what each holds.

source e2e/stages/down.sh
create_network
docker save --output "$state/images.tar" "$keelson_image" "$webhook_image"

for cluster in "${clusters[@]}"; do
  start_node "$cluster"
  # One address has to do for this machine and for pods in the other clusters.
  sed -i "s|server: .*|server: https://$(address_of "$(node_of "$cluster")"):6443|" "$state/$cluster.kubeconfig"
  load_images "$cluster" "$state/images.tar"
  "$cluster" --namespace kube-system scale deployment coredns --replicas 0
done

# `keelson register` learns the hub's address from here, and no member can look up the node's name.
host --namespace kube-public get configmap cluster-info --output yaml |
  sed "s/$(node_of host)/$(address_of "$(node_of host)")/" | host replace --filename -
host replace --filename e2e/manifests/dns.yaml
host --namespace kube-system scale deployment coredns --replicas 1
eventually 'the host has DNS' rolled_out host kube-system coredns

for cluster in "${clusters[@]}"; do
  eventually "the node of $cluster is Ready" prints True condition "$cluster" Ready node "$(node_of "$cluster")"
  inventory "$cluster" >"$state/$cluster.inventory"
done
