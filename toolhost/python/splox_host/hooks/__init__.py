"""Finds a program's hooks, calls them, and gives them access to the run."""
