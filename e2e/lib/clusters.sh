# The three clusters, and the hub that is installed in the first. Each name is also a kubectl for that cluster.

clusters=(host push pull)

on() { kubectl --kubeconfig "$state/$1.kubeconfig" --cache-dir "$state/cache" --request-timeout 30s "${@:2}"; }
host() { on host "$@"; }
push() { on push "$@"; }
pull() { on pull "$@"; }
hub() { on hub "$@"; }

node_of() { echo "keelson-$1-control-plane"; }
address_of() { docker inspect --format '{{range .NetworkSettings.Networks}}{{.IPAddress}}{{end}}' "$1"; }
in_node() { docker exec --interactive "$(node_of "$1")" "${@:2}"; }
load_images() { in_node "$1" ctr --namespace k8s.io images import - <"$2" >/dev/null; }

# chart CLUSTER NAMESPACE RELEASE FLAGS_OF_HELM...: installs or upgrades a release, and waits for its pods.
chart() {
  helm upgrade --install "$3" deploy/keelson --kubeconfig "$state/$1.kubeconfig" --namespace "$2" --hide-notes \
    --set "image.repository=${keelson_image%:*},image.tag=${keelson_image#*:}" --wait --timeout "${patience}s" "${@:4}"
}

# unchart CLUSTER NAMESPACE RELEASE: uninstalls a release, and waits for its pods to end. Helm 4.2's own wait may fail
# at once on a Deployment that is still terminating.
unchart() {
  helm uninstall "$3" --kubeconfig "$state/$1.kubeconfig" --namespace "$2"
  eventually "the pods of $3 are gone" prints '' \
    "$1" --namespace "$2" get pods --selector "app.kubernetes.io/instance=$3" --output name
}

init() {
  # A stall on a busy machine should cost no leader its Lease.
  local lease=--leader-elect-lease-duration=40s,--leader-elect-renew-deadline=30s
  keelson init --kubeconfig "$state/host.kubeconfig" --namespace "$namespace" --karmada-data "$state/karmada" \
    --etcd-image "$etcd_image" --kube-image-registry "$server_registry" --kube-image-tag "$kubernetes_tag" \
    --karmada-controller-manager-image "$keelson_image" --karmada-controller-manager-replicas 2 \
    --karmada-controller-manager-extra-args="$lease,--feature-gates=MultiClusterService=true" \
    --karmada-kube-controller-manager-extra-args="$lease" --wait-component-ready-timeout "$patience" "$@"
  cp "$state/karmada/karmada-apiserver.config" "$state/hub.kubeconfig"
}

deinit() { keelson deinit --kubeconfig "$state/host.kubeconfig" --namespace "$namespace" --karmada-data "$state/karmada" "$@"; }

# join_push HUB and register_pull HUB FLAGS...: add a member to the cluster that serves as the hub.
join_push() { keelson join push --kubeconfig "$state/$1.kubeconfig" --cluster-kubeconfig "$state/push.kubeconfig"; }

register_pull() {
  local command
  read -ra command < <(keelson token create --print-register-command --kubeconfig "$state/$1.kubeconfig")
  keelson "${command[@]:1}" --kubeconfig "$state/pull.kubeconfig" --cluster-name pull --image "$keelson_image" "${@:2}"
}

# members_are HUB STATUS_OF_PUSH STATUS_OF_PULL
members_are() { prints "$2" condition "$1" Ready cluster push && prints "$3" condition "$1" Ready cluster pull; }

refuses_bad_policies() { refuses 'denied.*maxGroups' "$1" create --dry-run=server --filename e2e/manifests/invalid-policy.yaml; }

# The pod that holds the manager's Lease.
leader() { field hub .spec.holderIdentity --namespace "$namespace" lease karmada-controller-manager | cut -d_ -f1; }

# It changes if any pod in a namespace is replaced or restarted.
containers_in() { field "$1" '.items[*].status.containerStatuses[*].containerID' --namespace "$2" pods; }

# Every object in a cluster, but for those that Kubernetes makes and retires by itself.
inventory() {
  local kinds
  kinds=$("$1" api-resources --verbs list --output name | grep -vE '^(events|componentstatuses|certificatesigningrequests)\b') &&
    "$1" get "$(paste -sd, <<<"$kinds")" --all-namespaces --no-headers \
      --output custom-columns=KIND:.kind,NAMESPACE:.metadata.namespace,NAME:.metadata.name 2>/dev/null |
    tr -s ' ' | grep -vE '^(Pod|ReplicaSet|EndpointSlice|Lease) kube-(system|node-lease) ' | sort
}

is_as_new() { inventory "$1" | diff "$state/$1.inventory" -; }

save_logs() {
  local cluster
  mkdir -p "$state/logs"
  for cluster in "${clusters[@]}" hub; do
    [[ -f $state/$cluster.kubeconfig ]] || continue
    "$cluster" get pods,events --all-namespaces --output wide &>"$state/logs/$cluster.txt" || true
    [[ $cluster == hub ]] || docker cp --quiet "$(node_of "$cluster"):/var/log/." "$state/logs/$cluster" || true
  done
  echo "The clusters are left as they are, and their logs are in $state/logs. 'e2e/run down' removes them." >&2
}
