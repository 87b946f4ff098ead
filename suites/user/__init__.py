"""User-defined problems, tasks and suite files."""
