"""Installs the harness's dependencies from requirements.txt, pyproject.toml and setup.sh.

See docs/guides/write-tools.md.
"""
