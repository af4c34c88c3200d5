# shellcheck shell=sh
# The parent of one container's process. It keeps the log and the exit status, whether or not the agent is there.
#
# Descriptors   0    a line from the agent for each step that may go ahead
#               1    to the agent: the process ids of the logger and of the workload
#               3, 4 the two ends of the pipe that carries the workload's output
#               7-9  the workload's mount namespace, if it has one; the shim and the logger hold it for exec
# Environment   CGLET_FILES   what the names of this attempt's files start with
#               CGLET_COPIES  the same for their copies on tmpfs
#               CGLET_LOGGER  logger.sh
# Arguments     the command that becomes the workload

# Fork nothing until the agent has moved this process out of the agent's own cgroup.
read -r _ || exit

# Redirecting the call itself would leave the shell a copy of the write end, and the pipe would never end.
(
  exec <&3 >/dev/null
  set --
  eval "$CGLET_LOGGER"
) &
exec 3<&-
logger=$!

(
  read -r pid _ </proc/self/stat
  echo "$logger $pid"
  # The agent now moves this process into the container's cgroup, records it, and sends a line. If the agent dies
  # in between, the record alone decides, so the next agent never meets a workload that it cannot know of.
  # What never ran must leave no exit code, so the shim goes too.
  read -r _ || [ -e "$CGLET_FILES.json" ] || [ -e "$CGLET_COPIES.json" ] || { kill -s KILL $$; exit; }
  exec "$@" </dev/null >&4 2>&4 4>&-
)
code=$?

# A name is written atomically and needs no free block, though it does need a free inode.
read -r uptime _ </proc/uptime
true >"$CGLET_FILES.exit-$code-$uptime" || true >"$CGLET_COPIES.exit-$code-$uptime"
exit "$code"
