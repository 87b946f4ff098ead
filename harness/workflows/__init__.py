"""The implementation of each command, and the Python function of the same name."""
