"""Persistent storage of runs, their logs, and model replies."""
