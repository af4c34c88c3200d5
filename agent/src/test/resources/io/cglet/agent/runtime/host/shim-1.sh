# shellcheck shell=sh
# The parent of one container's process. It keeps the log and the exit status, whether or not the agent is there.
#
# Descriptors   0    a line from the agent for each step that may go ahead
#               1    to the agent: the process ids of the logger and of the workload
#               3, 4 the two ends of the pipe that carries the workload's output
# Environment   CGLET_FILES      what the names of this attempt's files start with
#               CGLET_LOG_BYTES  the size of a log segment
#               CGLET_LOG_FILES  how many segments to keep
# Arguments     the command that becomes the workload

# dd writes each read at once and stops after a number of them, which bounds a segment with no help from the agent.
keep_log() {
  block=$((CGLET_LOG_BYTES < 262144 ? CGLET_LOG_BYTES / 16 : 16384))
  segment=0 room=$CGLET_LOG_BYTES
  while :; do
    log=$CGLET_FILES.$segment.log
    # On a full disk the output is dropped, so that the workload neither blocks nor gets SIGPIPE.
    report=$(exec dd bs="$block" count=$((room / block)) 2>&1 >>"$log") ||
      report=$(exec dd bs="$block" count=16 of=/dev/null 2>&1)
    case $report in "0+0 "*) return ;; esac
    size=$(exec wc -c <"$log") || size=0
    room=$((CGLET_LOG_BYTES - size))
    if [ "$room" -le $((CGLET_LOG_BYTES / 16)) ]; then
      segment=$((segment + 1)) room=$CGLET_LOG_BYTES
      rm -f -- "$CGLET_FILES.$((segment - CGLET_LOG_FILES)).log"
    fi
  done
}

# Fork nothing until the agent has moved this process out of the agent's own cgroup.
read -r _ || exit

# Redirecting the call itself would leave the shell a copy of the write end, and the pipe would never end.
(
  exec <&3 3<&- 4>&- >/dev/null
  keep_log
) &
exec 3<&-
logger=$!

(
  read -r pid _ </proc/self/stat
  echo "$logger $pid"
  # The agent now moves this process into the container's cgroup, records it, and sends a line. If the agent dies
  # in between, the record alone decides, so the next agent never meets a workload that it cannot know of.
  read -r _ || [ -e "$CGLET_FILES.json" ] || exit
  exec "$@" </dev/null >&4 2>&4 4>&-
)
code=$?

# A name is written atomically and needs no free block.
read -r uptime _ </proc/uptime
[ ! -e "$CGLET_FILES.json" ] || true >"$CGLET_FILES.exit-$code-$uptime"
exit "$code"
