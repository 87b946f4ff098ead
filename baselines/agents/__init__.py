"""Shared components of the language-model agents."""
