"""Names that a change leaves without an import or a definition."""
