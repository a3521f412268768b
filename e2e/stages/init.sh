# Installs the control plane in the host, and adds both members.

init
check 'admission answers as soon as init has finished' refuses_bad_policies hub
before=$(containers_in host "$namespace")
init
check 'a second init restarts nothing' prints "$before" containers_in host "$namespace"

join_push hub
register_pull hub --namespace "$namespace"
eventually 'the agent Deployment runs in the pull member' rolled_out pull "$namespace" karmada-agent
eventually 'both members are Ready' members_are hub True True
eventually "the agent counts its member's node" prints 1 field hub .status.nodeSummary.readyNum cluster pull

for cluster in "${clusters[@]}" hub; do
  check "nothing in $cluster is in karmada-system" omits karmada-system inventory "$cluster"
done
