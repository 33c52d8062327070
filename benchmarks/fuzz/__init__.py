"""Fuzz the parsers that reviewbot has of its own."""
