"""Vectorised sampling, variation, scalarisation and search operators."""
