# Logs, exec and port-forward against real pods, through the hub. No connection can be opened to the pull member.

through() { on fleet --context "$1" --namespace shop "${@:2}"; }
fleet() { keelson "$1" --kubeconfig "$state/hub.kubeconfig" --namespace shop "${@:2}"; }
firewall() { in_node pull iptables "$1" INPUT --source "$(address_of "$(node_of host)")" --protocol tcp --syn --jump DROP; }

forwards() {
  local port=$((20000 + RANDOM % 10000)) pid status=0
  kubectl --kubeconfig "$state/fleet.kubeconfig" --cache-dir "$state/cache" --context "$1" --namespace shop \
    port-forward deployment/web "$port:8080" >/dev/null &
  pid=$!
  prints open curl --silent --fail --retry 10 --retry-connrefused --retry-delay 1 "http://127.0.0.1:$port" || status=$?
  kill "$pid"
  return "$status"
}

# round_trip COMMAND...: 5 MB pass through a pod's standard input and output unchanged.
round_trip() { "$@" -i -- busybox cat <"$state/random" | cmp - "$state/random"; }
exit_status() { "$@" || echo "$?"; }

# The agent holds no connection that was opened from the host, so it loses none.
firewall --insert
check 'the host cannot dial the pull member' \
  refuses '' in_node host timeout 3 busybox nc "$(address_of "$(node_of pull)")" 6443
eventually 'the agent has opened its tunnel' prints True condition hub TunnelConnected cluster pull
check 'the hub holds no token for the pull member' prints '' field hub '.items[*].data.token' \
  --namespace karmada-cluster secrets pull pull-impersonator --ignore-not-found
fleet kubeconfig "$state/fleet.kubeconfig"
head --bytes 5000000 /dev/urandom >"$state/random"

eventually 'keelson get has the pods of both' mentions '^pull +web-' fleet get pods
for member in push pull; do
  for websockets in true false; do
    export KUBECTL_{REMOTE_COMMAND,PORT_FORWARD}_WEBSOCKETS=$websockets
    eventually "kubectl exec in $member, with WebSockets $websockets" round_trip through "$member" exec deployment/web
    check "kubectl port-forward to $member, with WebSockets $websockets" forwards "$member"
  done
  unset KUBECTL_{REMOTE_COMMAND,PORT_FORWARD}_WEBSOCKETS
  check "keelson exec in $member" round_trip fleet exec deployment/web --cluster "$member"
  check "and exits as its command did" prints 7 exit_status fleet exec deployment/web --cluster "$member" -- busybox sh -c 'exit 7'
  fleet exec deployment/web --cluster "$member" -- busybox sh -c "echo said in $member >/proc/1/fd/1"
  eventually "keelson logs has the line from $member" mentions "^\[$member/web-.*\] said in $member" fleet logs deployment/web
done
check 'kubectl logs follows through the tunnel' mentions 'said in pull' \
  exit_status timeout 5 kubectl --kubeconfig "$state/fleet.kubeconfig" --cache-dir "$state/cache" --context pull logs --follow deployment/web
firewall --delete
