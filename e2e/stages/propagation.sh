# A Deployment, its Service and its ConfigMap, from the hub to running pods and back.

render e2e/manifests/shop.yaml | hub apply --filename -
eventually 'the hub sees the rollout finish' rolled_out hub shop web
check 'the push member runs two pods' prints 2 field push .status.readyReplicas --namespace shop deployment web
check 'the pull member runs one' prints 1 field pull .status.readyReplicas --namespace shop deployment web
check 'the hub runs none' prints '' hub get pods --all-namespaces --output name --ignore-not-found
for member in push pull; do
  eventually "the Service in $member serves the ConfigMap" prints open served_in "$member"
done

for member in push pull; do
  "$member" --namespace shop patch configmap page --patch '{"data": {"index.html": "defaced"}}'
done
eventually 'drift is repaired in both' members_have_page open
