# Other managers take the hub in turn: one started under Karmada's name, the chart's, and init's again.

before=$(shop_containers)
is_in_charge() {
  eventually "$1 takes the Lease" mentions "^$2-" leader
  set_page hub "$2"
  eventually 'and propagates' members_have_page "$2"
}

render e2e/manifests/karmada-style.yaml | host apply --filename -
host --namespace "$namespace" scale deployment karmada-controller-manager --replicas 0
is_in_charge /bin/karmada-controller-manager migrated

# The chart's account and roles go on the hub, as in docs/chart.md.
helm template keelson deploy/keelson --namespace "$namespace" \
  --show-only templates/serviceaccount.yaml --show-only templates/rbac-manager.yaml | hub apply --filename -
cp "$state/hub.kubeconfig" "$state/account.kubeconfig"
on account config set-credentials keelson --token "$(hub --namespace "$namespace" create token keelson)"
on account config set-context --current --user keelson
on account config view --minify --raw |
  host --namespace "$namespace" create secret generic hub --from-file kubeconfig=/dev/stdin
chart host "$namespace" keelson --set hub.secretName=hub
keelson manifests admission --url "https://keelson-webhook.$namespace.svc" | hub apply --filename -
host --namespace "$namespace" delete deployment migrated
is_in_charge "the chart's manager" keelson
eventually 'and serves admission' refuses_bad_policies hub
check 'it was refused nothing' omits 'forbidden: User' \
  host --namespace "$namespace" logs --selector app.kubernetes.io/name=keelson --tail -1

unchart host "$namespace" keelson
host --namespace "$namespace" delete secret hub
init
is_in_charge "init's manager" karmada-controller-manager
eventually 'and serves admission' refuses_bad_policies hub
check "no member's pod was touched" prints "$before" shop_containers
