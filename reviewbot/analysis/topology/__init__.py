"""Whether a recipe's sizes fit together, by arithmetic that packs and settings declare."""
