# What every stage agrees on.

target=$(realpath -m "${CARGO_TARGET_DIR:-target}")
state=$target/e2e
network=keelson-e2e
keelson_image=keelson:e2e
webhook_image=widget-webhook:e2e
# The control plane's. It is not the default, so that anything which ignores --namespace fails.
namespace=platform

[[ ${E2E_NODES:=kind} =~ ^(kind|packaged)$ ]] || fail "E2E_NODES is '$E2E_NODES', and must be kind or packaged"
# shellcheck source=e2e/kind/nodes.sh
source "e2e/$E2E_NODES/nodes.sh"
etcd_image=$server_registry/etcd:$etcd_tag

# No command may find the developer's own clusters, or reach the tests' through a proxy.
export KUBECONFIG=$state/none.kubeconfig NO_PROXY='*' no_proxy='*'

keelson() { "$target/debug/keelson" "$@"; }

# Prints a file, with each ${variable} filled in.
render() {
  local text name
  text=$(<"$1")
  while [[ $text =~ \$\{([a-z_]+)\} ]]; do
    name=${BASH_REMATCH[1]}
    text=${text//"\${$name}"/"${!name}"}
  done
  echo "$text"
}

# certificate NAME [SUBJECT_ALT_NAME]: NAME.crt and NAME.key in the state folder, signed by ca.crt there.
certificate() {
  local request=(openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -noenc -days 2)
  [[ -f $state/ca.crt ]] || "${request[@]}" -subj /CN=e2e -keyout "$state/ca.key" -out "$state/ca.crt" 2>/dev/null
  "${request[@]}" -subj "/CN=$1" -keyout "$state/$1.key" -out "$state/$1.crt" -CA "$state/ca.crt" -CAkey "$state/ca.key" \
    -addext basicConstraints=CA:FALSE -addext "subjectAltName=${2:-DNS:$1}" 2>/dev/null
}
