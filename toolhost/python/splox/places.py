"""The paths and the port that the node's Python code uses inside a sandbox."""

import os

from splox_constants import NODE_SOCKET

PYTHON = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))
RUNTIME = os.path.dirname(PYTHON)
PROJECTION = os.path.join(RUNTIME, "tools")
SKILLS = os.path.join(RUNTIME, "skills")
TOOLS_SOCKET = os.path.join(RUNTIME, os.path.basename(NODE_SOCKET))
HOME = os.path.realpath(os.path.expanduser("~"))
HARNESS = os.path.join(HOME, "harness")
PROGRAMS = os.path.join(HARNESS, "programs")
BROWSER_PORT = 61222  # Where the desktop's Chromium speaks the DevTools protocol, on the loopback.
