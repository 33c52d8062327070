"""GitHub Actions workflows and actions: their jobs and steps, and their expressions."""
