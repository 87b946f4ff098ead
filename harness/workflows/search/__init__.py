"""A search with `ask` and `tell`. It selects parents, and evaluates and stores programs from any author."""
