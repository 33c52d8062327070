"""The three ways in which a change can leave a gate stale."""
