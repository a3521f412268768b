#!/usr/bin/env bash
# Starts a throwaway sandbox, applies examples/, and checks and shows what becomes of them.
# Usage: hack/demo.sh PATH-TO-KEELSON
set -euo pipefail

keelson=${1:?usage: $0 PATH-TO-KEELSON}
examples=$(dirname "$0")/../examples
scratch=$(mktemp -d)
up=

clean_up() {
  local status=$?
  if [[ -n $up ]]; then
    kill "$up" 2>/dev/null || true
    wait "$up" || status=1
  fi
  if ((status != 0)) && [[ -s $scratch/sandbox/logs/manager.log ]]; then
    echo "The manager's log ends with:" >&2
    tail -n 20 "$scratch/sandbox/logs/manager.log" >&2
  fi
  rm -rf "$scratch"
  exit "$status"
}
trap clean_up EXIT
trap 'exit 130' HUP INT TERM

fail() {
  echo "demo: $*" >&2
  exit 1
}

say() {
  printf '\n# %s\n' "$*"
}

show() {
  echo "\$ $*"
  "$@"
}

# expect CONTEXT VALUE: waits until the Deployment there has these ready replicas, desired replicas and image.
expect() {
  local seen deadline=$((SECONDS + 120))
  local summary='{.status.readyReplicas}/{.spec.replicas} {.spec.template.spec.containers[0].image}'
  until seen=$(kubectl --context "$1" -n demo get deployment web -o "jsonpath=$summary" 2>&1) && [[ $seen == "$2" ]]; do
    kill -0 "$up" 2>/dev/null || fail "keelson up has stopped"
    ((SECONDS < deadline)) || fail "$1 should have '$2', but has '$seen'"
    sleep 0.5
  done
}

say "Start a hub and two members. Their nodes are simulated: pods become Ready, but no container runs."
echo "\$ keelson up"
touch "$scratch/welcome"
"$keelson" up --dir "$scratch/sandbox" >"$scratch/welcome" &
up=$!
until grep -q 'Ctrl-C' "$scratch/welcome"; do
  kill -0 "$up" 2>/dev/null || fail "keelson up did not start"
  sleep 0.2
done
# These are the lines that a user is told to paste. They set KUBECONFIG, and PATH if kubectl is not on it.
eval "$(grep '^ *export ' "$scratch/welcome")"
[[ ${KUBECONFIG:-} -ef $scratch/sandbox/kubeconfig ]] || fail "keelson up did not name its kubeconfig"
command -v kubectl >/dev/null || fail "kubectl is not on PATH"
export KUBECACHEDIR=$scratch/kubectl-cache
show kubectl get clusters

say "Give the hub a Deployment of 6 replicas, a policy that divides it 2:1, and another image for member2."
echo "\$ kubectl apply -f examples/"
kubectl apply -f "$examples"

say "Each member has its share."
expect member1 "4/4 nginx:1.28"
expect member2 "2/2 nginx:1.29"
show kubectl --context member1 -n demo get deployment web -o wide
show kubectl --context member2 -n demo get deployment web -o wide

say "The hub sums their status."
expect hub "6/6 nginx:1.28"
show kubectl -n demo get deployment web

say "Clean up. 'keelson up' gives you a sandbox that stays."
kill "$up"
wait "$up"
up=
