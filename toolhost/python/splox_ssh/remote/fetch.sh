# Prints the file $path, unless it has more than $most_bytes. Then it fails with $advice.

resolve
require_regular_file
[ -r "$path" ] || fail "cannot read $path: Permission denied."
size=$(($(wc -c <"$path")))
[ "$size" -le "$most_bytes" ] ||
  fail "$path has $size bytes, and this tool takes $most_bytes. $advice"
cat <"$path"
