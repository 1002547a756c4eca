"""Finds a program's hooks, asks them, and gives them what they ask of the run."""
