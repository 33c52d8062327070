"""Metric files: text in, typed series out. Nothing here knows of git, settings or rules."""
