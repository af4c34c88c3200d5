# shellcheck shell=sh
# Copies its input to a container's log, which it rotates with no help from the agent.
#
# Environment   CGLET_FILES      what the names of this attempt's files start with
#               CGLET_LOG_BYTES  the size of a log segment
#               CGLET_LOG_FILES  how many segments to keep
#               CGLET_SH         this shell
#               CGLET_LOGGER     this script
# Arguments     none at first; after a failed fork, the three numbers below

segment=${1-0} oldest=${2-0} size=${3-0}
block=$((CGLET_LOG_BYTES < 262144 ? CGLET_LOG_BYTES / 16 : 16384))

# The shim's pipe at first; later, the one that a failed fork left open.
exec 3<&- 4>&-

# A shell that cannot fork exits, and the workload would get SIGPIPE. Starting again with exec takes no new pid.
trap 'exec "$CGLET_SH" -c "eval \"\$CGLET_LOGGER\"" cglet-logger "$segment" "$oldest" "$size"' EXIT

finish() {
  trap - EXIT
  exit 0
}

# False while the segment has room.
rotate() {
  [ $((CGLET_LOG_BYTES - size)) -le $((CGLET_LOG_BYTES / 16)) ] && segment=$((segment + 1)) size=0
}

# For a few seconds after a failed fork, only builtins are used. They are slow, and pass over NUL bytes.
# bash waits 15 s before it gives up on a fork, so there the next attempt comes later.
if [ $# -gt 0 ]; then
  IFS=. read -r now _ </proc/uptime
  retry=$((now + 3))
  [ -z "${BASH_VERSION-}" ] || retry=$((now + 120))
  while [ "$now" -lt "$retry" ]; do
    if rotate && [ -e "$CGLET_FILES.$((segment - CGLET_LOG_FILES)).log" ]; then
      true >"$CGLET_FILES.$((segment - CGLET_LOG_FILES)).log"
    fi
    IFS= read -r line || { printf %s "$line" >>"$CGLET_FILES.$segment.log"; finish; }
    printf '%s\n' "$line" >>"$CGLET_FILES.$segment.log" && size=$((size + ${#line} + 1))
    IFS=. read -r now _ </proc/uptime
  done
fi

# Older versions of uutils' dd read ahead on standard input, and lose that, but not on a file that is named.
input=
[ ! -r /proc/self/fd/0 ] || input=if=/proc/self/fd/0

# dd writes each read at once and stops after a number of them, which bounds a segment. Unless it is told to seek to
# the end, the dd of uutils cuts the file short.
while :; do
  log=$CGLET_FILES.$segment.log
  status=1
  if true >>"$log"; then
    measured=$(exec wc -c <"$log") || exit
    size=$((measured))
    rotate && continue
    while [ "$oldest" -le $((segment - CGLET_LOG_FILES)) ]; do
      rm -f -- "$CGLET_FILES.$oldest.log"
      oldest=$((oldest + 1))
    done
    count=$(((CGLET_LOG_BYTES - size) / block))
    report=$(exec dd ${input:+"$input"} bs="$block" count="$count" seek="$size" oflag=seek_bytes 2>&1 >>"$log")
    status=$?
  fi
  case $status in
    0) ;;
    # The disk takes no more. The output is dropped, so that the workload neither blocks nor gets SIGPIPE.
    1) report=$(exec dd bs="$block" count=16 of=/dev/null 2>&1) || exit ;;
    # dd could not run, as when that of uutils finds no pid for its threads. That is as good as a failed fork.
    *) exit ;;
  esac
  case $report in "0+0 "*) finish ;; esac
done
