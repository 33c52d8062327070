"""The repository's own ruff and isort: where they run, with which settings, and running them."""
