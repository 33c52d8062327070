"""The Claude pass. The model proposes; code checks, and decides what is said."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from reviewbot.model import Finding, Memory


@dataclass(frozen=True)
class AiAccess:
    """The user's leave to send code to the model. No setting of a repository can give it."""

    is_offline: bool = False  # only the cache answers
    record: Path | None = None  # a folder that gets a copy of each request
    environment: Path | None = None  # a Python environment whose packages it may read
    earlier: Memory | None = None  # from the last review of this pull request
    only_recalls: bool = False  # its findings are carried over, and nothing is sent
    seconds: float = math.inf  # a limit on top of the settings'
    key: str | None = field(default=None, repr=False)  # instead of the environment's


class Known(NamedTuple):
    """From the stages before the model's."""

    findings: Sequence[Finding]
    not_exercised: str | None
    since: str = ""  # what is new since an earlier review, in words for the model
