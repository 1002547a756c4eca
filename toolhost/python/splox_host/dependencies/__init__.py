"""The harness's requirements.txt, pyproject.toml and setup.sh. See docs/guides/write-tools.md."""
