"""Experiments on a candidate's runs, and summaries of their results."""
