# Nodes that are assembled from packages, and set up by kubeadm. They need no registry and no --privileged.

server_registry=packaged.invalid kubernetes_tag=v1.34.3 etcd_tag=3.5.0
busybox_image=$server_registry/busybox:1
node_programs=(debootstrap micromamba)

build_images() {
  e2e/packaged/build "$state/packages"
  deploy/image/from-binary "$target/debug/keelson" "$keelson_image"
}

create_network() { docker network create --internal "$network"; }

# start_node CLUSTER: writes the cluster's kubeconfig.
start_node() {
  local node number
  node=$(node_of "$1")
  # Docker's seccomp profile lacks pivot_root, without which the node can start no container.
  docker run --detach --name "$node" --hostname "$node" --network "$network" --init --cgroupns private \
    --cap-add={SYS_ADMIN,NET_ADMIN,SYS_PTRACE,DAC_READ_SEARCH} --security-opt={seccomp,apparmor}=unconfined \
    --tmpfs /run:exec --tmpfs /tmp --volume /var "$server_registry/node:$kubernetes_tag" boot
  eventually "containerd runs in $1" in_node "$1" ctr version
  load_images "$1" "$state/packages/images.tar"
  address=$(address_of "$node") render e2e/packaged/kubeadm.yaml | in_node "$1" tee /etc/kubeadm.yaml >/dev/null
  in_node "$1" kubeadm init --config /etc/kubeadm.yaml --skip-token-print >"$state/kubeadm.log"
  in_node "$1" cat /etc/kubernetes/admin.conf >"$state/$1.kubeconfig"
  for number in {1..8}; do
    in_node "$1" mkdir -p "/var/volumes/$number"
    render e2e/packaged/volume.yaml
  done | "$1" apply --filename - >/dev/null
}
