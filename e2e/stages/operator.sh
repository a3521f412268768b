# Two control planes in one namespace of the host: `inside` has its own etcd, and `outside` uses one in another container.

etcd=$network-etcd
# Its certificate needs its address, so it gets the network of a container that is already running.
docker run --detach --name "$etcd-network" --network "$network" --entrypoint busybox "$busybox_image" sleep inf
etcd_address=$(address_of "$etcd-network")
certificate etcd "IP:$etcd_address"
docker run --detach --name "$etcd" --network "container:$etcd-network" --volume "$state:/state:ro" --tmpfs /data \
  --entrypoint etcd "$etcd_image" --data-dir /data/etcd --client-cert-auth --trusted-ca-file /state/ca.crt \
  --cert-file /state/etcd.crt --key-file /state/etcd.key \
  --listen-client-urls https://0.0.0.0:2379 --advertise-client-urls "https://$etcd_address:2379"
outside_keys() {
  docker exec "$etcd" etcdctl --endpoints "https://$etcd_address:2379" --cacert /state/ca.crt \
    --cert /state/etcd.crt --key /state/etcd.key get --keys-only --prefix "$1"
}

tenants() { host --namespace tenants "$@"; }
grant_access() {
  certificate "$1"
  tenants create secret generic etcd-access --dry-run=client --output yaml --from-file "ca.crt=$state/ca.crt" \
    --from-file "tls.crt=$state/$1.crt" --from-file "tls.key=$state/$1.key" | tenants apply --filename -
}
pods_of() { field tenants '.items[*].status.containerStatuses[*].containerID' pods --selector "app.kubernetes.io/instance=$1"; }
objects_of() { inventory host | grep " tenants .*$1-" || true; }

keelson manifests operator --namespace operators --image "$keelson_image" >"$state/operator.yaml"
host apply --server-side --filename "$state/operator.yaml"
eventually 'the operator runs' rolled_out host operators keelson-operator
host create namespace tenants
render e2e/manifests/instances.yaml | host apply --filename -

eventually 'a missing Secret is reported' prints ValidationError \
  field tenants ".status.conditions[?(@.type=='Ready')].reason" karmada outside
check 'and nothing is made' prints '' objects_of outside
grant_access first-client
for instance in inside outside; do
  eventually "$instance is Ready" prints True condition tenants Ready karmada "$instance"
  field tenants '.data.karmada\.config' secret "$(field tenants .status.secretRef.name karmada "$instance")" |
    base64 --decode >"$state/$instance.kubeconfig"
  on "$instance" create namespace "of-$instance"
done
inside() { on inside "$@"; }
outside() { on outside "$@"; }
for instance in inside outside; do check "$instance serves admission" refuses_bad_policies "$instance"; done
check 'they share no data' omits of-outside inside get namespaces
check 'the outside etcd holds its keys under the prefix' mentions /outside/namespaces/of-outside outside_keys /

api_server() { field tenants '.items[*].metadata.name' pods --selector app.kubernetes.io/instance=outside,app.kubernetes.io/name=karmada-apiserver; }
old=$(api_server)
grant_access second-client
eventually 'a new Secret replaces the API server' omits "$old" api_server
eventually 'which has the same data' mentions of-outside outside get namespaces

before=$(pods_of inside)
tenants delete karmada outside --wait=false
eventually 'deleting one instance removes it' prints '' tenants get karmada outside --ignore-not-found
eventually 'with all its objects' prints '' objects_of outside
check 'but not its data' mentions /outside/namespaces/of-outside outside_keys /
check "the other's pods run on" prints "$before" pods_of inside
check 'and it answers' refuses_bad_policies inside

tenants delete karmada inside --wait=false
eventually 'the other goes too' prints '' tenants get karmada inside --ignore-not-found
check 'the operator was refused nothing' omits 'forbidden: User' host --namespace operators logs deployment/keelson-operator
host delete --wait=false namespace tenants
host delete --wait=false --filename "$state/operator.yaml"
eventually 'the host is as it was' is_as_new host
docker rm --force --volumes "$etcd" "$etcd-network"
