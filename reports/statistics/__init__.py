"""Statistical tests and summaries of runs, as numeric DataFrames."""
