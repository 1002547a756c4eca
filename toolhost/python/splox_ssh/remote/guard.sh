# Runs the words of "$@" as a command, with the base64 in $input as its input, and ends the script.
#
# sshd does not end a command whose client has left. So a watchdog reads the channel's input, and
# kills the command and all that it started once that is closed: at the deadline, or because the call
# was cancelled. If the network fails and nothing is closed, it does so after $backstop seconds.

# Sets $parent, $group, $session and $born to those of the process $1.
read_stat() {
  { read -r stat <"/proc/$1/stat"; } 2>/dev/null || return
  set -- ${stat##*) }
  [ $# -ge 20 ] && parent=$2 group=$3 session=$4 born=${20}
}

# Tests whether the process $1 belongs to the command. Call read_stat on it first. A process that
# has left both the session and its parent is recognised by the variable that it inherited.
is_of_command() {
  [ "$born" -ge "$own_birth" ] && [ "$group" != "$own_group" ] || return
  [ "$session" != $$ ] || return 0
  case $victims in *" $parent "*) return 0 ;; esac
  case $(tr '\0' ' ' <"/proc/$1/environ") in *"SPLOX_SSH_CALL=$call"*) return 0 ;; esac
  return 1
}

# Each process is stopped as it is found, so that it can start no more, until a pass finds none.
# Without /proc, only the command's process group is killed.
kill_command() {
  victims=" $command " known=
  kill -s STOP -- "-$command" "$command"
  read_stat $$ && own_birth=$born own_group=$group || known=$victims
  while [ "$known" != "$victims" ]; do
    known=$victims
    for process in /proc/[0-9]*; do
      process=${process#/proc/}
      case $victims in *" $process "*) continue ;; esac
      read_stat "$process" && is_of_command "$process" && kill -s STOP "$process" &&
        victims="$victims$process "
    done
  done
  kill -s KILL -- "-$command" $victims
}

watch() {
  timeout --foreground "$backstop" cat <&3
  trap '' TERM
  kill_command
}

# `timeout 0` sets no limit. It gives the command a process group, and undoes what `&` does to SIGINT.
supervise() {
  printf %s "$input" | base64 -d 2>/dev/null | SPLOX_SSH_CALL=$call timeout 0 "$@" 3<&- 4>&- &
  command=$!
  watch >/dev/null 2>&1 4>&- &
  watchdog=$!
  wait "$command" 2>/dev/null
  status=$?
  { kill "$watchdog" && wait "$watchdog"; } 2>/dev/null
  finish "$status"
  kill $$ # sshd counts the session as in use for as long as this shell waits for the pipes.
}

# Copies its input to the channel, and discards it once the channel has closed, because processes
# that the command left running may keep writing.
forward() {
  cat 2>/dev/null
  exec cat >/dev/null 2>&1
}

exec 3<&0 </dev/null
{ supervise "$@" 2>&1 >&4 | forward >&2 3<&- 4>&-; } 4>&1 | forward 3<&-
