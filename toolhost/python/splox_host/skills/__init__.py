"""The skills that agents can name, and their library in ~/skills. See docs/skills.md."""
