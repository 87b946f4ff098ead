"""Trusted host-side code, which starts runs, serves their requests and measures their time."""
