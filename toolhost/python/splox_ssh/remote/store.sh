# Gives the file $path the $size bytes of standard input, and prints "new" if it made the file. With
# a $checksum, the file must still have that SHA-256.
#
# A new file gets its name only once it is whole. An old one is changed in place, which keeps its
# links, owner and mode, and does not cut off the programs that have it open. Its old content is
# first copied to a file that outlasts a SIGKILL or a crash of the server.

refuse() { fail "cannot write $path. Nothing was changed."; }

# Overwrites $path in place with the file $1, and truncates it to $2 bytes.
overwrite() { cat "$1" 1<>"$path" && truncate -s "$2" "$path" && sync "$path"; }

create() {
  mkdir -p "${path%/*}/" && target=$(realpath -m "$path" && echo .) || refuse
  target=${target%??}
  spare=${target%/*}/.splox-draft-${draft##*.}
  cat "$draft" >"$spare" && mv -T "$spare" "$target" || refuse
}

# Copies the old content to the first of these directories that has room, and sets $spare to the
# copy's path.
copy_old_content() {
  for folder in "${path%/*}" "$HOME" "${draft%/*}"; do
    spare=$(mktemp "$folder/$(printf %.200s "${path##*/}").splox-old-XXXXXX") || continue
    cat "$path" >"$spare" && sync "$spare" && return
    rm -f "$spare"
  done 2>/dev/null
  fail "found no room for a copy of the old content of $path. Nothing was changed."
}

trap '' HUP INT PIPE TERM
resolve
draft=$(mktemp) || fail "Nothing was changed."
spare=
trap 'rm -f "$draft" "$spare"' EXIT
head -c "$size" >"$draft" && [ $(($(wc -c <"$draft"))) -eq "$size" ] ||
  fail "cannot hold the new content in ${draft%/*}. Nothing was changed."

if [ ! -e "$path" ] && [ -z "$checksum" ]; then
  create
  printf new
  exit 0
fi

require_regular_file
[ -r "$path" ] && [ -w "$path" ] ||
  fail "cannot write $path: Permission denied. Nothing was changed."
exec 9<>"$path"
# Any other status means that the server has no flock, or the file system no locks.
flock -w 20 -E 75 9 2>/dev/null
[ $? -ne 75 ] || fail "cannot write $path: another program keeps it locked. Try again when it is done."
if [ -n "$checksum" ] && [ "$(sha256sum <"$path")" != "$checksum  -" ]; then
  fail "another program changed $path during the edit, so the edit was not made. Read it again."
fi
old_size=$(($(wc -c <"$path")))
copy_old_content
# Append the extra bytes first, so that a full disk is noticed before any old byte is overwritten.
tail -c "+$((old_size + 1))" "$draft" >>"$path" && overwrite "$draft" "$size" && exit 0
overwrite "$spare" "$old_size" && refuse
kept=$spare spare=
fail "cannot write $path, and it may be damaged. Its old content is in $kept."
