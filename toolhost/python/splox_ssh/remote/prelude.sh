# Comes before each script. They all need only a POSIX shell and coreutils.

# Tells the relay that what follows is the script's output.
begin() {
  printf %s "$mark"
  printf %s "$mark" >&2
}

# Tells the relay that the output is whole, and the status.
finish() {
  printf %s%03d "$mark" "$1"
  printf %s%03d "$mark" "$1" >&2
}

fail() {
  printf '%s\n' "$1" >&2
  exit 1
}

# Makes $path absolute. A relative one and ~ start at the home directory.
resolve() {
  case $path in
    /*) ;;
    '' | '~') path=$HOME ;;
    '~/'*) path=$HOME/${path#??} ;;
    *) path=$HOME/$path ;;
  esac
}

require_regular_file() {
  [ ! -d "$path" ] || fail "$path is a directory."
  [ -e "$path" ] || fail "$path does not exist, or a directory above it may not be entered."
  [ -f "$path" ] || fail "$path is not a regular file. Use compute_exec for it."
}

enter_directory() {
  resolve
  cd "$path" 2>/dev/null || fail "$path is no directory that the account may enter."
}

# Sets $shell, and the $shell_flag that it needs before -c. Under sshd, bash would read ~/.bashrc,
# which a login shell that is bash has done already.
choose_shell() {
  shell_flag=--norc
  shell=$(command -v bash) || shell=$(command -v sh) shell_flag=
}
