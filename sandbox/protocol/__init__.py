"""The data that crosses the trust boundary, and its encoding."""
