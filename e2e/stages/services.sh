# A request from a pod in one member to a pod in the other, through a MultiClusterService, in both directions.

# called_from MEMBER: the name of the node whose pod answers.
called_from() {
  "$1" --namespace shop exec deployment/web -- \
    busybox wget -qO- -T 3 "http://$(field "$1" .spec.clusterIP --namespace shop service stock)/hostname"
}

for provider in pull push; do
  [[ $provider == pull ]] && consumer=push || consumer=pull
  render e2e/manifests/stock.yaml | hub apply --filename -
  eventually "a pod in $consumer reaches one in $provider" prints "$(node_of "$provider")" called_from "$consumer"
  eventually 'the hub says so' prints True condition hub EndpointSliceDispatched --namespace shop multiclusterservice stock
done

render e2e/manifests/stock.yaml | hub delete --filename -
for member in push pull; do
  eventually "nothing of it is left in $member" omits stock "$member" --namespace shop get endpointslices,services,pods
done
