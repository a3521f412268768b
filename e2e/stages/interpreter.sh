# An interpreter webhook behind a ClusterIP, while no cluster has DNS. The pull member has a server of its own.

certificate widgets DNS:widgets.default.svc
for cluster in host pull; do
  "$cluster" create secret tls widgets --cert "$state/widgets.crt" --key "$state/widgets.key"
  render e2e/manifests/widget-server.yaml | "$cluster" apply --filename - --filename e2e/manifests/widget-service.yaml
done
for cluster in hub push pull; do "$cluster" apply --filename e2e/manifests/widget-kind.yaml; done
for cluster in host pull; do
  eventually "the webhook runs in $cluster" prints True condition "$cluster" Ready pod widgets
done

look_up() { "$1" exec widgets --container shell -- busybox nslookup -type=a widgets.default.svc.cluster.local.; }
eventually "the host's DNS knows the Service" mentions 10.96.0.200 look_up host
host --namespace kube-system scale deployment coredns --replicas 0
for cluster in host pull; do
  eventually "$cluster has no DNS" refuses 'no servers could be reached' look_up "$cluster"
done

hub apply --filename e2e/manifests/widget-service.yaml
authority=$(base64 --wrap 0 "$state/ca.crt") render e2e/manifests/widget-interpreter.yaml | hub apply --filename -
hub apply --filename e2e/manifests/widget.yaml
for member in push pull; do
  eventually "the webhook gives $member half of the Widget" prints 3 field "$member" .spec.size widget gears
  "$member" patch widget gears --type merge --patch '{"spec": {"shard": "own"}}'
  "$member" patch widget gears --type merge --subresource status --patch '{"status": {"up": 3}}'
done
eventually 'it sums their status on the hub' prints 6 field hub .status.up widget gears
hub patch widget gears --type merge --patch '{"spec": {"size": 8}}'
for member in push pull; do
  eventually "it keeps $member's own field through an update" prints '4 own' field "$member" '.spec.size} {.spec.shard' widget gears
done

hub delete --filename e2e/manifests/widget.yaml
for member in push pull; do
  eventually "the Widget leaves $member" prints '' "$member" get widgets --output name
done
hub delete resourceinterpreterwebhookconfiguration/widgets service/widgets
for cluster in hub push pull; do "$cluster" delete --filename e2e/manifests/widget-kind.yaml; done
for cluster in host pull; do "$cluster" delete pod/widgets service/widgets secret/widgets; done
host --namespace kube-system scale deployment coredns --replicas 1
