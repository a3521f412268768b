# The leader hangs, so that it can't hand its Lease over.

eventually 'both managers are ready' rolled_out host "$namespace" karmada-controller-manager
eventually 'both members are Ready' members_are hub True True
old=$(leader) before=$(shop_containers)
container=$(field host '.status.containerStatuses[0].containerID' --namespace "$namespace" pod "$old")
restarts() { field host '.status.containerStatuses[0].restartCount' --namespace "$namespace" pod "$old"; }
restarts_before=$(restarts)
signal() { in_node host ctr --namespace k8s.io tasks kill --signal "$1" "${container#containerd://}"; }

signal SIGSTOP
eventually 'the standby takes the Lease' omits "^$old$" leader
set_page hub 'under new management'
eventually 'and propagates' members_have_page 'under new management'
eventually 'and serves admission' refuses_bad_policies hub

# Its liveness probe may have had it killed by now.
signal SIGCONT || true
eventually 'the old leader exits' prints "$((restarts_before + 1))" restarts
eventually 'and comes back' prints True condition host Ready --namespace "$namespace" pod "$old"
check 'as the standby' omits "^$old$" leader
check "no member's pod was touched" prints "$before" shop_containers
