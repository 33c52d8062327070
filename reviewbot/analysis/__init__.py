"""Reasoning about a change that is too large for one rule file, or that several rules share."""
