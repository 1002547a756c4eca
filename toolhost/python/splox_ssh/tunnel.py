"""Ssh's ProxyCommand: connects to HOST PORT through the node's proxy, and hands over the socket."""

from __future__ import annotations

import socket
import sys

from splox import ToolError
from splox.service import connect

try:
    tunnel = connect(sys.argv[1], int(sys.argv[2]))
except ToolError as error:
    sys.exit(error.message)
except OSError as error:
    sys.exit(f"cannot connect to {sys.argv[1]}: {error}")
tunnel.setblocking(True)
socket.send_fds(socket.socket(fileno=sys.stdout.fileno()), [b"\0"], [tunnel.fileno()])
