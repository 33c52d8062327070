"""Run the repository's own linters on both sides of a change, and keep what is new."""
