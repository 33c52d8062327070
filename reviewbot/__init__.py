"""A reviewer for ML-infrastructure repositories that proves what it says.

The stable interfaces are the `reviewbot` command and its JSON. Of the Python package, only the
names in `__all__` are public.
"""

__version__ = "0.1.0"
__all__ = ["__version__"]
