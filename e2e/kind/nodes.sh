# Nodes from kind's stock image. The pods' images are pulled.

server_registry=registry.k8s.io kubernetes_tag=v1.34.3 etcd_tag=3.6.5-0
busybox_image=busybox:1.37
node_programs=(kind)
export KIND_EXPERIMENTAL_DOCKER_NETWORK=$network

build_images() {
  docker build --tag "$keelson_image" .
  docker pull "$server_registry/etcd:$etcd_tag"
}

create_network() { docker network create "$network"; }

# start_node CLUSTER: writes the cluster's kubeconfig.
start_node() {
  KIND_EXPERIMENTAL_PROVIDER=docker kind create cluster --name "keelson-$1" --config e2e/kind/cluster.yaml --retain \
    --kubeconfig "$state/$1.kubeconfig"
}
