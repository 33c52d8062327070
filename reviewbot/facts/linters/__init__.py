"""How a repository runs ruff and isort: where, with which settings and at which version."""
