# Assertions. Each takes a claim and the command that proves it.

passed=0
patience=${E2E_PATIENCE:-240}

fail() {
  echo "FAIL $*" >&2
  exit 1
}

check() { patience=0 eventually "$@"; }

eventually() {
  local claim=$1 deadline=$((SECONDS + patience)) said
  until said=$("${@:2}" 2>&1); do
    ((SECONDS < deadline)) || fail "$claim"$'\n'"$said"
    sleep 1
  done
  passed=$((passed + 1))
  echo "ok   $claim"
}

# prints TEXT COMMAND...: the command succeeds, and prints exactly this.
prints() {
  local said
  said=$("${@:2}") || return
  [[ $said == "$1" ]] || { echo "expected '$1', got '$said'" && false; }
}

# mentions PATTERN COMMAND...: the command succeeds, and prints a match.
mentions() {
  local said
  said=$("${@:2}" 2>&1) && grep -qE -- "$1" <<<"$said" && return
  echo "expected success and /$1/, got: $said" && false
}

# omits PATTERN COMMAND...: the command succeeds, and prints something, but no match.
omits() {
  local said
  said=$("${@:2}") && [[ -n $said ]] && ! grep -iE -- "$1" <<<"$said"
}

# refuses PATTERN COMMAND...: the command fails, and prints a match.
refuses() {
  local said
  ! said=$("${@:2}" 2>&1) && grep -qE -- "$1" <<<"$said" && return
  echo "expected a failure and /$1/, got: $said" && false
}

# field CLUSTER JSONPATH ARGUMENTS_OF_GET...
field() { "$1" get "${@:3}" --output "jsonpath={$2}"; }

# condition CLUSTER TYPE ARGUMENTS_OF_GET...
condition() { field "$1" ".status.conditions[?(@.type=='$2')].status" "${@:3}"; }

# rolled_out CLUSTER NAMESPACE DEPLOYMENT
rolled_out() { mentions 'successfully rolled out' "$1" --namespace "$2" rollout status --watch=false "deployment/$3"; }
