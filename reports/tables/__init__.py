"""Formatted tables and their renderers for every output format."""
