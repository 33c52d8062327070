"""What a description claims: text to blocks, blocks to typed claims, and those to verdicts."""
