"""The skills that agents can name, and the ~/skills library. See docs/guides/write-skills.md."""
