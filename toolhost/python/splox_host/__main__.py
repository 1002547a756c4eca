import sys

# Python compiles this file at every start, so it stays short. It also put this folder on the path,
# where our modules would hide others of the same name.
folder = __file__.rpartition("/")[0]
parent = folder.rpartition("/")[0]
sys.path[:] = [parent, *(entry for entry in sys.path if entry not in (folder, parent))]

from splox_host.lanes import serve  # noqa: E402

serve()
