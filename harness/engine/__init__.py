"""Execution of runs: planning, scheduling, worker pools and run controllers."""
