"""Command options and progress reporting."""
