"""The kinds of claim. Each file defines `claims(document, context)` and is found by name."""
