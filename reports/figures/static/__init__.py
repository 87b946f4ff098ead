"""Matplotlib rendering of charts, as figures and as PDF and PNG files."""
