"""A node of a user who is not root."""

import os
import shutil

from node import BINARY, Node

UID = 54321


class UnprivilegedNode(Node):
    """It runs from a copy of the build, since its user may not be able to enter the checkout."""

    def __init__(self, *args, uid=UID, **options):
        super().__init__(*args, **options)
        self.uid = uid
        programs = self.dir / "programs"
        shutil.copytree(BINARY.parent / "share", programs / "share")
        for name in ("node", "supervisor", "jail", "loop", "gateway", "unpack"):
            shutil.copy(BINARY.with_name(f"splox-{name}"), programs)
        os.chown(self.dir, uid, uid)
        self.env["PATH"] = "/usr/bin:/bin"
        self.as_user = ["setpriv", f"--reuid={uid}", f"--regid={uid}", "--clear-groups"]
        self.command = [*self.as_user, programs / "splox-node"]
