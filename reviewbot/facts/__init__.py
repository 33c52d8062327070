"""What files say. Facts are read from snapshots as data; reviewed code is never run."""
