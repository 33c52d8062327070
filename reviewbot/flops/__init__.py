"""Training FLOPs and MFU, as exact integers from a model's shape. Usable without the engine."""
