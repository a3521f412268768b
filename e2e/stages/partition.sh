# Each member in turn loses every packet to the host, and gets the route back.

route() { in_node "$1" ip route "$2" blackhole "$(address_of "$(node_of host)")"; }

eventually 'both members are Ready' members_are hub True True
before=$(shop_containers)
for cut in 'push pull False True' 'pull push True Unknown'; do
  read -r member other of_push of_pull <<<"$cut"
  old_page=$(page_in "$member")
  route "$member" replace
  set_page hub "without $member"
  eventually "$other is updated while $member is cut off" prints "without $member" page_in "$other"
  eventually "the hub sees that $member is away" members_are hub "$of_push" "$of_pull"
  check "$member keeps what it had" prints "$old_page" page_in "$member"

  route "$member" delete
  eventually "$member is Ready again" members_are hub True True
  eventually 'and catches up' members_have_page "without $member"
done
check "no member's pod was touched" prints "$before" shop_containers
