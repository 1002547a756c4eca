"""Starts a tool host."""

import sys

# Python compiles this file at every start, so keep it short. Python has also put this folder on
# sys.path. Remove it, because our modules would shadow others of the same name.
folder = __file__.rpartition("/")[0]
parent = folder.rpartition("/")[0]
sys.path[:] = [parent, *(entry for entry in sys.path if entry not in (folder, parent))]

from splox_host.lanes import serve  # noqa: E402

serve()
