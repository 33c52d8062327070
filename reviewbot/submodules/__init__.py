"""Submodules: which pins a change moves, where to get them, and what the move loses."""
