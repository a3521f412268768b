# Backup and restore, as in docs/install.md, after the data and the CA are both lost.

backup=$state/backup
mkdir -p "$backup"
k() { host --namespace "$namespace" "$@"; }
# etcd_tool PROGRAM ARGUMENTS...: runs as if on the host's node, with the backup at /backup.
etcd_tool() {
  docker run --rm --user 0 --network "container:$(node_of host)" --volumes-from "$(node_of host)" \
    --volume "$backup:/backup" --workdir /backup --entrypoint "$1" "$etcd_image" "${@:2}"
}

set_page hub 'before the backup'
eventually 'the members are up to date' members_have_page 'before the backup'
identity=$(field hub .metadata.uid --namespace shop deployment web) before=$(shop_containers)
cp "$state/hub.kubeconfig" "$state/old.kubeconfig"
k get secret karmada-cert --output yaml >"$backup/karmada-cert.yaml"
for file in ca.crt tls.crt tls.key; do
  k get secret karmada-etcd-client-cert --output "go-template={{index .data \"$file\" | base64decode}}" >"$backup/$file"
done
etcd_tool etcdctl --endpoints "https://$(field k .spec.clusterIP service karmada-etcd-client):2379" \
  --cacert ca.crt --cert tls.crt --key tls.key snapshot save hub.db
set_page hub 'after the backup'
eventually 'and follow a later change' members_have_page 'after the backup'

deinit --yes --purge-data
check 'the CA is lost' prints '' k get secrets --output name
k create --filename "$backup/karmada-cert.yaml"
peer=https://127.0.0.1:2380
etcd_tool etcdutl snapshot restore hub.db --data-dir "/var/lib/karmada-etcd/${namespace}_karmada-etcd" \
  --name karmada-etcd-0 --initial-cluster "karmada-etcd-0=$peer" --initial-advertise-peer-urls "$peer"
init
pull --namespace "$namespace" rollout restart deployment karmada-agent

old() { on old "$@"; }
check 'an old kubeconfig reads the restored hub' prints "$identity" field old .metadata.uid --namespace shop deployment web
eventually 'the members go back to the snapshot' members_have_page 'before the backup'
set_page hub restored
eventually 'and follow from there' members_have_page restored
eventually 'admission answers' refuses_bad_policies hub
check "no member's pod was touched" prints "$before" shop_containers
rm -rf "$backup"
