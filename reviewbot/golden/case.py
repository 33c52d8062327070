"""What the model_config.yaml of a Megatron-LM functional test says about its comparison.

This follows `run_ci_test.sh`, and the pytest files that it picks by the test's `MODE`.
"""

from dataclasses import dataclass
from typing import Literal, get_args

from reviewbot.errors import Unreadable
from reviewbot.golden.recording import ROUTING, TEXT, Recording
from reviewbot.prose import code

MODEL_CONFIG = "model_config.yaml"
# Other projects use that file name too. One with none of these keys is not Megatron-LM's.
CASE_KEYS = ("METRICS", "TEST_TYPE", "ENV_VARS", "MODEL_ARGS")
Mode = Literal["pretraining", "inference", "rl"]

_SWITCHES = ("NVTE_ALLOW_NONDETERMINISTIC_ALGO", "NON_DETERMINSTIC_RESULTS")  # spelled as there
_PEAK = "mem-max-allocated-bytes"
# These tests compare a listed metric only if they know it and the golden has it.
_KNOWN = {
    "inference": ("generated_tokens", "logprobs", TEXT, ROUTING, "throughput", _PEAK),
    "rl": ("lm loss", "lm-loss", "iteration-time", "mem-allocated-bytes", _PEAK),
}


@dataclass(frozen=True)
class Case:
    source: str  # words that say which file this is
    mode: Mode
    metrics: tuple[str, ...]
    nondeterministic_by: str | None = None  # the variable that allows a difference
    resumes: bool = False  # it trains the second half again, from a checkpoint
    untimed: int = 1  # the first timings of an RL test, which are left out

    @property
    def is_exact(self) -> bool:
        return self.mode == "pretraining" and not self.nondeterministic_by

    def __str__(self) -> str:
        name = "GRPO" if self.mode == "rl" else self.mode
        text = f"Megatron-LM's {name} test, from {self.source}"
        if self.is_exact:
            return f"{text}: exact, since it allows no nondeterminism"
        if self.mode == "pretraining":
            return f"{text}: approximate, since it sets {code(self.nondeterministic_by)}"
        return text


def case_of(document: object, path: str, golden: Recording) -> Case | None:
    """None where the document is no Megatron-LM test. Raises `Unreadable`."""
    if not isinstance(document, dict) or not any(key in document for key in CASE_KEYS):
        return None
    is_inference = golden.is_inference and not any(s.has_steps for s in golden.series.values())
    mode: Mode = document.get("MODE") or ("inference" if is_inference else "pretraining")
    if mode not in get_args(Mode):
        raise Unreadable(path, f"its `MODE` is {code(mode)}, not pretraining, inference or rl")
    variables = document.get("ENV_VARS") or {}
    if not isinstance(variables, dict):
        raise Unreadable(path, "its `ENV_VARS` is not a mapping")
    listed = document.get("METRICS", _KNOWN.get(mode, ("lm loss", "num-zeros"))) or ()
    if not isinstance(listed, list | tuple) or not all(isinstance(each, str) for each in listed):
        raise Unreadable(path, "its `METRICS` is not a list of names")
    untimed = variables.get("THROUGHPUT_START_STEP", 1)
    if type(untimed) is not int or untimed < 0:
        raise Unreadable(path, "its `THROUGHPUT_START_STEP` is not a number of steps")
    if mode in _KNOWN:
        listed = [each for each in listed if each in _KNOWN[mode] and each in golden.metrics]
    return Case(
        code(path),
        mode,
        tuple(dict.fromkeys(listed)),
        next((name for name in _SWITCHES if str(variables.get(name)) == "1"), None),
        mode == "pretraining" and document.get("TEST_TYPE") in ("ckpt-resume", "frozen-resume"),
        untimed,
    )
