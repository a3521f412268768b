# Each member in turn loses every packet to and from the host, and gets the routes back.

# With one direction left, an open watch would still deliver.
route() {
  in_node "$1" ip route "$2" blackhole "$(address_of "$(node_of host)")"
  in_node host ip route "$2" blackhole "$(address_of "$(node_of "$1")")"
}

eventually 'both members are Ready' members_are hub True True
before=$(shop_containers)
for cut in 'push pull False True' 'pull push True Unknown'; do
  read -r member other of_push of_pull <<<"$cut"
  old_page=$(page_in "$member") new_page="without $member at $EPOCHSECONDS"
  route "$member" replace
  set_page hub "$new_page"
  eventually "$other is updated while $member is cut off" prints "$new_page" page_in "$other"
  eventually "the hub sees that $member is away" members_are hub "$of_push" "$of_pull"
  check "$member keeps what it had" prints "$old_page" page_in "$member"

  route "$member" delete
  eventually "$member is Ready again" members_are hub True True
  eventually 'and catches up' members_have_page "$new_page"
done
check "no member's pod was touched" prints "$before" shop_containers
