"""Reads that miss their file because pytest runs from another directory.

`find` pairs reads with runs in one tree, `changed` keeps those that a change caused, and
`remedy` works out the edit.
"""
