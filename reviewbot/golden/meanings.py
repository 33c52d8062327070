"""What the name of a metric says, in the spellings of the common trainers and loggers."""

import re

_TIMING = re.compile(
    r"(?<![a-z])((run|wall|step)?time|timing|latency|duration|elapsed|seconds|ttft|tpot|throughput"
    r"|per[ _]s(ec(ond)?)?|[stw]ps|tgs|[hm]fu|tflops?|gpu[ _]util(ization)?"
    r"|(energy|power)( per |/)gpu|(m?s|secs?)(/|_per_)(it|iter|step)"
    r")(?![a-z])|/s(ec)?(?!\w)|[(_](ms|secs?)\)?$|\(s\)$",
    re.IGNORECASE,
)
_MEMORY = re.compile(r"(?<![a-z])(mem(ory)?|vram|alloc|max_reserved)(?![a-z])", re.IGNORECASE)
_STEP_TIME = re.compile(
    r"(?:(?:elapsed_)?time_per_(?:iteration|step)|(?:^|_)(?:step|iter|iteration)_tim(?:e|ing)"
    r"|^timing_s_step|^time_metrics_end_to_end|^(?=seconds$))(?:_in)?_?(ms|s|secs?|seconds)?$"
)
# As Megatron-LM prints them, and as it names them in TensorBoard.
_SYNONYMS = {"global_batch_size": "batch_size", "throughput_per_gpu_tflop_s_gpu": "throughput"}


def plain(name: str) -> str:
    """The same for `grad norm`, `grad-norm` and `train/grad_norm`."""
    bare = re.sub(r"^train(er)?/", "", name.strip().lower())
    words = re.sub(r"[\W_]+", "_", bare).strip("_")
    return _SYNONYMS.get(words, words)


def is_label(name: str) -> bool:
    """Whether it holds text, even where that looks like a number: a model may generate "nan"."""
    return bool(re.search(r"(^|_)(text|prompt|id|name)s?$", name))


def is_loss(metric: str) -> bool:
    """The training loss, as opposed to a part of it."""
    return plain(metric) in ("loss", "lm_loss")


def is_timing(metric: str) -> bool:
    return bool(_TIMING.search(metric))


def is_memory(metric: str) -> bool:
    return bool(_MEMORY.search(metric))


def varies(metric: str) -> bool:
    """Whether it measures the machine, so that no two runs agree on it."""
    return is_timing(metric) or is_memory(metric)


def units_per_second(metric: str) -> int | None:
    """For the time of one training step. None for any other metric."""
    name = plain(metric)
    if re.search(r"(^|_)(eval|val|validation|test|data)_", name):
        return None
    match = _STEP_TIME.search(name)
    return (1000 if match[1] == "ms" else 1) if match else None
