"""The implementation of the algorithm contract inside the sandbox. Nothing here is a security mechanism."""
