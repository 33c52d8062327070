"""A reviewer for ML-infrastructure repositories that proves what it says.

The stable interfaces are the `reviewbot` command and its JSON. Of the Python package, the names
in `__all__` are public, with `reviewbot.rule` and `reviewbot.prose`: the FLOPs core, and what a
plug-in rule needs.
"""

import importlib
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from reviewbot.config import RuleOptions
    from reviewbot.errors import NotSupported, ReviewError
    from reviewbot.flops.counting import count_flops
    from reviewbot.flops.peaks import mfu
    from reviewbot.model import Action, Edit, Step
    from reviewbot.prose import code
    from reviewbot.rule import Context, Fault, step

__version__ = "0.2.0"
__all__ = [
    "Action",
    "Context",
    "Edit",
    "Fault",
    "NotSupported",
    "ReviewError",
    "RuleOptions",
    "Step",
    "__version__",
    "code",
    "count_flops",
    "mfu",
    "step",
]
_HOMES = {
    "Action": "model",
    "Context": "rule",
    "Edit": "model",
    "Fault": "rule",
    "NotSupported": "errors",
    "ReviewError": "errors",
    "RuleOptions": "config",
    "Step": "model",
    "code": "prose",
    "count_flops": "flops.counting",
    "mfu": "flops.peaks",
    "step": "rule",
}


def __getattr__(name: str) -> object:
    # On demand, so that importing one corner of the package does not load the engine.
    if name in _HOMES:
        return getattr(importlib.import_module(f"reviewbot.{_HOMES[name]}"), name)
    raise AttributeError(f"module 'reviewbot' has no attribute {name!r}")
