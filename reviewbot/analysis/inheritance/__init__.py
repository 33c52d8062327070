"""What a change does to the configs that inherit from the ones it edits."""
