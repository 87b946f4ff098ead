"""The base class, evaluation archive and registry of the built-in algorithms."""
