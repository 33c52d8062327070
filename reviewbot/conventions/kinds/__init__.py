"""The kinds of convention, one to a file."""
