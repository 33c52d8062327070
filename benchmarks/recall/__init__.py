"""How many merged bugs the rules report."""
