# Prints what compute_grep must know of $path: "file", "directory", or "repository" for a directory
# in a git checkout.

command -v rg >/dev/null ||
  fail "ripgrep (rg) is not installed, and compute_grep needs it. Run grep with compute_exec instead."
resolve
if [ ! -d "$path" ]; then
  require_regular_file
  [ -r "$path" ] || fail "cannot read $path: Permission denied."
  printf file
  exit 0
fi
enter_directory
path=$(pwd -P)/
while [ -n "$path" ]; do
  path=${path%/*}
  [ ! -e "$path/.git" ] || { printf repository && exit 0; }
done
printf directory
