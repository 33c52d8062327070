"""YAML, TOML and JSON with their lines, and what is written in them."""
