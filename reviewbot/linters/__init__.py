"""The repository's own ruff, isort and black: their settings, versions and runs."""
