"""New flags and config fields that nothing reads. Any doubt counts as a read."""
