"""Precision, recall and cost of the Claude pass, on labelled changes."""
