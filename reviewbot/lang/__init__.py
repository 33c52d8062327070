"""What files say: one reader for each language, which every rule asks."""
