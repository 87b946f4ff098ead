"""LLaMEA-MOBO: a language model is the author of the programs in a search."""
