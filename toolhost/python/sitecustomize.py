"""Imports splox_site, then runs any other sitecustomize module that this file shadows.

Every Python in a sandbox runs this file, however old it is, so the types are in comments.
"""

import sys

import splox_site  # noqa: F401


def _run_hidden_one():  # type: () -> None
    here = __file__.rpartition("/")[0]
    places = [place for place, entry in enumerate(sys.path) if entry == here]
    sys.path[:] = [entry for entry in sys.path if entry != here]
    this = sys.modules.pop(__name__)
    try:
        __import__(__name__)
    except ImportError as error:
        if getattr(error, "name", __name__) != __name__:
            raise
    finally:
        sys.modules.setdefault(__name__, this)
        for place in places:
            sys.path.insert(place, here)


_run_hidden_one()
