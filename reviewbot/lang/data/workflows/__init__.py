"""GitHub Actions workflows: their expressions, their triggers, and what runs on each."""
