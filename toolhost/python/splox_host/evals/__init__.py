"""The YAML cases of evals/cases/: reading them, playing their trials, and asking their graders."""
