"""What code branches on, what sets those values, and which versions it asks for."""
