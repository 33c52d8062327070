"""The Claude pass. The model proposes; code checks, and decides what is said."""
