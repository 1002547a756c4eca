"""Ends a call or a hook that is cancelled or overdue, and keeps the tool host running."""
