# The workload of e2e/manifests/shop.yaml.

# set_page HUB TEXT
set_page() { "$1" --namespace shop patch configmap page --patch "{\"data\": {\"index.html\": \"$2\"}}"; }

page_in() { field "$1" '.data.index\.html' --namespace shop configmap page; }
members_have_page() { prints "$1" page_in push && prints "$1" page_in pull; }

# What a member's pod gets from the Service.
served_in() { "$1" --namespace shop exec deployment/web -- busybox wget -qO- "http://$(field "$1" .spec.clusterIP --namespace shop service web)"; }

shop_containers() { containers_in push shop && containers_in pull shop; }

# A member that is removed sooner keeps the namespace.
until_shop_has_left() {
  local member
  for member in push pull; do
    eventually "the namespace leaves $member" prints '' "$member" get namespace shop --ignore-not-found
  done
}
