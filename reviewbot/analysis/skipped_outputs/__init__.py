"""Workflow expressions that a change leaves without the output that they need."""
