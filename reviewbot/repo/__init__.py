"""Git, read through its plumbing commands. Nothing here writes to the reviewed repository."""
