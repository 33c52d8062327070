"""The Claude pass. The model proposes; code checks, and decides what is said."""

import math
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class AiAccess:
    """The user's leave to send code to the model. No setting of a repository can give it."""

    is_offline: bool = False  # only the cache answers
    record: Path | None = None  # a folder that gets a copy of each request
    seconds: float = math.inf  # a limit on top of the settings'
