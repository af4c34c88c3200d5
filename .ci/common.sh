# shellcheck shell=bash
# What .ci/run and .ci/full share. Source it from the top of the checkout.

readonly GUEST=test-fixtures/guest
# shellcheck disable=SC2034 # for the scripts that source this
readonly CLUSTER=test-fixtures/cluster
declare -A job_pids=()

step() {
  printf '\n== %s (at %d s)\n' "$1" "$SECONDS"
}

# Each argument is PROGRAM=PACKAGE. node-vm installs what the guest needs.
install_tools() {
  local tool missing=()
  for tool in javac=openjdk-17-jdk-headless mvn=maven git=git "$@"; do
    command -v "${tool%=*}" >/dev/null || missing+=("${tool#*=}")
  done
  ((${#missing[@]})) || return 0
  apt-get update -qq
  DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}" >/dev/null
}

# start_job NAME COMMAND...: in a process group of its own, so that a failed run can end all of it.
start_job() {
  mkdir -p target/ci
  set -m
  "${@:2}" </dev/null >"target/ci/$1.log" 2>&1 &
  set +m
  job_pids[$1]=$!
}

# Waits for the jobs, prints their output, and fails if any did.
finish_jobs() {
  local name status=0 verdict
  for name; do
    verdict=passed
    wait "${job_pids[$name]}" || { status=1 verdict=FAILED; }
    unset 'job_pids[$name]'
    step "$name: $verdict"
    cat "target/ci/$name.log"
  done
  return "$status"
}

# in_guests 'MODE:SUITE [ARGUMENT]...'...: one after another, each in a new guest, whether or not the one before passed.
in_guests() {
  local run mode suite more status=0 job=$BASHPID
  for run; do
    IFS=': ' read -r mode suite more <<<"$run"
    step "cgroup $mode, suite $suite $more"
    # shellcheck disable=SC2086 # the arguments are split on purpose
    "$GUEST/test" --name "ci-$mode-$suite-$job" --cgroup "$mode" --suite "$suite" $more || status=1
  done
  step "Done"
  return "$status"
}

# A guest's runner stops its guest when it is ended.
end_jobs() {
  local pid
  for pid in "${job_pids[@]}"; do
    kill -- "-$pid" 2>/dev/null || true
  done
  wait
}
trap end_jobs EXIT
