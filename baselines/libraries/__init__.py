"""Adapters that run third-party optimisers under an archive's budget, constraints and failure handling."""
