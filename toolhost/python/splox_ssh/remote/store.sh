# Gives the file $path the $size bytes of standard input, and prints "new" if it made the file. With
# a $checksum, the file must still have that SHA-256.
#
# The file is changed in place, which keeps its links, owner and mode. What needs new room is written
# first, so that a full disk is met before any old byte is touched.

trap '' HUP PIPE
resolve
draft=$(mktemp) || fail "Nothing was changed."
trap 'rm -f "$draft"' EXIT
head -c "$size" >"$draft" && [ $(($(wc -c <"$draft"))) -eq "$size" ] ||
  fail "cannot hold the new content in ${draft%/*}. Nothing was changed."

if [ ! -e "$path" ] && [ -z "$checksum" ]; then
  if mkdir -p "${path%/*}/" && cat "$draft" >"$path"; then
    printf new
    exit 0
  fi
  [ ! -f "$path" ] || rm -f "$(realpath "$path")"
  fail "cannot write $path. Nothing was changed."
fi

require_regular_file
[ -w "$path" ] || fail "cannot write $path: Permission denied. Nothing was changed."
if [ -n "$checksum" ] && [ "$(sha256sum <"$path")" != "$checksum  -" ]; then
  fail "another program changed $path during the edit, so the edit was not made. Read it again."
fi
old_size=$(($(wc -c <"$path")))
if ! tail -c "+$((old_size + 1))" "$draft" >>"$path"; then
  truncate -s "$old_size" "$path"
  fail "cannot write $path. Nothing was changed."
fi
cat "$draft" 1<>"$path" && truncate -s "$size" "$path" ||
  fail "cannot write $path. It may be damaged: check it."
