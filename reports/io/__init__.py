"""Result directories, imports of external files, and exports."""
