"""Conversion of runs into DataFrames and result directories."""
