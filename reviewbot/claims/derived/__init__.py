"""Figures that a description derives from its other figures: deltas, and summaries of them."""
