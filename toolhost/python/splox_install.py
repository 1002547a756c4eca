"""Applies the harness's requirements.txt, pyproject.toml and setup.sh, unless that has been done.

The node runs this before it imports a harness. If it fails, it prints one line that says why.
"""

from __future__ import annotations

import argparse
import sys

from splox_host.dependencies import install, stamp
from splox_host.dependencies.no_network import RefusingProxy


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--no-network", action="store_true", help="say which rules are missing")
    parser.add_argument("--sandbox", default="", help="the sandbox's name, for that advice")
    options = parser.parse_args()
    proxy = RefusingProxy() if options.no_network else None
    try:
        install.apply(proxy.variables() if proxy else {})
    except install.InstallError as error:
        why = str(error)
    except (OSError, ValueError) as error:
        why = f"The install could not be made: {error}."
    else:
        return 0
    advice = proxy.advice(options.sandbox) if proxy else ""
    print(f"{why} The transcript is in {stamp.LOG}. {advice}".rstrip())
    return 1


if __name__ == "__main__":
    sys.exit(main())
