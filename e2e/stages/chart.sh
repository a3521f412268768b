# The chart, with the host itself as the hub, so that the manager and the agent have only the chart's rights.

keelson manifests admission --namespace keelson >"$state/admission.yaml"
manager_chart() {
  chart host keelson keelson --create-namespace --set manager.registration=true \
    --set-file "manager.admission.configurations=$state/admission.yaml" "$@"
}
manager_chart
check 'two managers are ready' prints 2 field host .status.readyReplicas --namespace keelson deployment keelson
eventually 'one of them may be evicted' prints 1 field host .status.disruptionsAllowed --namespace keelson pdb keelson
check 'the manager may not write pods' refuses '^no' host auth can-i create pods --as system:serviceaccount:keelson:keelson
eventually 'admission refuses a bad policy' refuses_bad_policies host

join_push host
register_pull host --namespace keelson --karmada-agent-replicas 0
pull delete clusterrolebinding,clusterrole karmada-agent
agent_values=role=agent,agent.clusterName=pull,hub.secretName=karmada-kubeconfig,hub.secretKey=karmada-kubeconfig
chart pull keelson keelson-agent --set "$agent_values"
check 'two agents are ready' prints 2 field pull .status.readyReplicas --namespace keelson deployment keelson-agent
eventually 'both members are Ready' members_are host True True

# This hub would run the Deployment too, so only its ConfigMap is placed.
host apply --filename e2e/manifests/page.yaml
eventually 'a ConfigMap reaches both members' members_have_page open

metrics_of() {
  local pod
  for pod in $(field "$1" '.items[*].metadata.name' --namespace keelson pods); do
    "$1" get --raw "/api/v1/namespaces/keelson/pods/$pod:8080/proxy/metrics" | grep -o '^[a-z_]*'
  done
}
for cluster in host pull; do
  [[ $cluster == host ]] && values=role=manager || values=$agent_values
  for metric in $(helm template deploy/keelson --set "$values,alerts.enabled=true" | grep -oP '\w+(?={job=)'); do
    eventually "the pods in $cluster export $metric, which an alert reads" mentions "^$metric$" metrics_of "$cluster"
  done
done

logs_of() { "$1" --namespace keelson logs --selector app.kubernetes.io/name=keelson --tail -1; }
check 'the manager was refused nothing' omits 'forbidden: User' logs_of host
check 'nor was the agent' omits 'forbidden: User' logs_of pull

certificate webhook DNS:keelson-webhook.keelson.svc
host --namespace keelson create secret generic own-certificate --from-file "ca.crt=$state/ca.crt" \
  --from-file "tls.crt=$state/webhook.crt" --from-file "tls.key=$state/webhook.key"
manager_chart --set manager.admission.certSecretName=own-certificate
eventually 'an upgrade to a mounted certificate brings in its authority' prints "$(base64 --wrap 0 "$state/ca.crt")" \
  field host '.webhooks[0].clientConfig.caBundle' validatingwebhookconfiguration keelson-validating
eventually 'and admission still answers' refuses_bad_policies host

host delete --filename e2e/manifests/page.yaml
until_shop_has_left
keelson unjoin push --kubeconfig "$state/host.kubeconfig" --cluster-kubeconfig "$state/push.kubeconfig"
keelson unregister pull --karmada-config "$state/host.kubeconfig" --cluster-kubeconfig "$state/pull.kubeconfig" --namespace keelson
check 'removing members was refused nothing' omits 'forbidden: User' logs_of host
unchart pull keelson keelson-agent
unchart host keelson keelson
check 'the webhook configurations went with the release' prints '' host get validatingwebhookconfigurations,mutatingwebhookconfigurations --output name

# What docs/chart.md says is left.
host get crds --output name | grep -E '(karmada\.io|keelson\.dev|multicluster\.x-k8s\.io)$' |
  xargs kubectl --kubeconfig "$state/host.kubeconfig" delete
host delete secrets,roles,rolebindings,clusterroles,clusterrolebindings --all-namespaces --selector karmada.io/system=true
for cluster in "${clusters[@]}"; do "$cluster" delete namespace keelson karmada-cluster --ignore-not-found --wait=false; done
for cluster in "${clusters[@]}"; do eventually "$cluster is as it was" is_as_new "$cluster"; done
