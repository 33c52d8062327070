"""What one sentence or row says about the set-up of a run. Every repeat is bounded."""

import re
from collections import defaultdict
from collections.abc import Iterable
from fractions import Fraction
from typing import Any, NamedTuple

from reviewbot.claims.rates.model_names import MODEL_NAME, model_name

Mentions = dict[str, set[Any]]  # a field of `Setup`, or a circumstance -> the values mentioned


def _pattern(source: str) -> re.Pattern[str]:
    return re.compile(source, re.IGNORECASE)


class Circumstance(NamedTuple):
    pattern: re.Pattern[str]
    reason: str
    blocks_nearby: bool  # beside a figure, it rules the count out; elsewhere it only casts doubt


CIRCUMSTANCES = {
    "peft": Circumstance(
        _pattern(r"(?<![a-z])(?:q?lora(?!_rank)|dora|peft)(?![a-z])"),
        "The FLOPs of PEFT and LoRA runs are not modelled.",
        True,
    ),
    "frozen": Circumstance(
        _pattern(r"\bfr(?:ozen|eez(?:e|es|ing))(?![a-z]|-\w|[ ](?:config|dataclass|lock))"),
        "The FLOPs of a model with frozen parts are not modelled.",
        True,
    ),
    "altered": Circumstance(
        _pattern(
            r"\b\d{1,3}-?layer\b|\bproxy\b|\b(?:scaled|cut)[- ]down\b|\bdebug[ _]?model"
            r"|\b(?:toy|tiny|reduced|truncated|pruned|shrunk|modified)[ ](?:model|config|version)"
        ),
        "The model seems to differ from the published one.",
        True,
    ),
    "resized": Circumstance(
        _pattern(
            r"\b\d{1,3}(?:[ ]layers|L)\b|layers`?[ ]?[=:]?[ ]?\d|\b(?:vocab(?:ulary)?(?:[ _]size)?"
            r"|hidden[ _]size|top[-_ ]?k)[ ]?[=:]?[ ]?\d"
        ),
        "The text gives sizes of its own, so the model may differ from the published one.",
        False,
    ),
    "inference": Circumstance(
        _pattern(r"\b(?:inference|prefill|decod(?:e|ing)|serving|forward[- ]only|distillation)\b"),
        "The figures may not be those of a plain training step.",
        False,
    ),
    "rl": Circumstance(
        _pattern(r"(?<![a-z])(?:grpo|ppo|dapo|dpo|rlhf|rollouts?|logprobs?)(?![a-z])|\bRL\b"),
        "An RL step does more than train, and its MFU is of the training time alone.",
        False,
    ),
}
_FLAGS = {
    "audio": _pattern(r"\b(?:audio|speech)\b(?![ ]is[ ]not)"),
    "end to end": _pattern(r"\be2e\b|\bend[- ]to[- ]end\b"),
    "packing": _pattern(r"(?<![a-z])(?:pack(?:ed|ing)|thd|varlen|variable[- ]length)(?![a-z])"),
    "nodes": _pattern(
        r"\b(?:[2-9]|\d{2,5})[ -]?nodes?\b|nodes[ =:]{1,3}(?:[2-9]|\d\d)|multi-?node"
    ),
}

_NUMBER = r"(?<![\w.])(?P<n>[1-9]\d{0,2}(?:,\d{3}){1,2}|[1-9]\d{0,8})(?P<k>k)?(?!\w|[.,]\d{1,2}\b)"
_IS = r"`?(?:[ ]\([\w ]{1,10}\))?(?:[ ]?[=:][ ]?|[ ](?:of[ ]|is[ ]|to[ ]|from[ ])?)?`?"
_AFTER = _NUMBER.removeprefix(r"(?<![\w.])")
# "4096 and 8192", "4k/8k": the set-up varies, so no one value is the set-up.
_MORE = (
    r"(?P<more>[ ]?(?:/|\u2192|[-\u2013]|to|and|or|vs\.?|,)[ ]?\d{1,9}+k?"
    r"(?![\w\u00d7]|[.,]\d|[ -]?(?:x|[a-z]{1,2}\d|gpu|node|step|tok|tps|tflop|ms\b|s\b)))?"
)
_LENGTH = r"(?:seq(?:uence)?[ _.-]{0,2}len(?:gth)?s?|seq|context(?:[ _]length)?|ctx|sl)"
_QUALIFIER = r"(?P<inexact>(?:max(?:imum)?|mean|average|avg|median|up[ ]to)[\w.]{0,12}[ _-])?"
_LENGTHS = (
    _pattern(
        rf"{_QUALIFIER}(?:(?P<batch>\b[1-9]\d{{0,6}})(?:[ ]?[x\u00d7*][ ]?"
        rf"|[ ](?:sequences|samples)[ ](?:of|[x\u00d7])[ ])){_AFTER}[ -]tokens?\b(?!/s\b)"
    ),
    _pattern(
        rf"{_QUALIFIER}{_NUMBER}[ ]tokens(?:/|[ ]per[ ])(?:sample|sequence|seq)\b"
        r"(?P<averaged>[ ]on[ ]average)?"
    ),
    _pattern(rf"(?<![a-z]){_QUALIFIER}{_LENGTH}{_IS}{_AFTER}{_MORE}"),
    _pattern(rf"{_QUALIFIER}{_NUMBER}[ -](?:{_LENGTH}\b|token[ ]sequences|sequence\b)"),
)
_BATCH = _pattern(
    r"(?<![a-z])(?:(?P<global>gbs|global[ _-]?batch(?:[ _-]?size)?)"
    rf"|(?P<local>(?:micro|local|mini|device|gpu)[ _-]?)?(?:batch(?:[ _-]?size)?|bs)){_IS}{_AFTER}"
    rf"(?P<tokens>[ ]tokens)?{_MORE}"
)
_GPU = (
    r"(?:[AHV]100|[AH]800|H200?|G?B[23]00|GH200|L40S?|MI\d{3}[AX]?|TPU|RTX)"
    r"(?:[ _-](?:\d{2,3}GB?[ _-])?(?:PCIe|NVL(?!\w)))?"
)
_GPU_NAME = _pattern(rf"(?:(?<![a-z])|(?<=\dx))({_GPU})(?:s|(?=x\d))?(?:(?![a-z\d])|(?=x\d))")
_GPU_COUNTS = (
    _pattern(
        r"(?<![\w.,=])(?:(?P<nodes>[1-9]\d{0,3})(?:[ ]nodes?[ ](?:of|with|[x\u00d7])[ ]"
        r"|[ ]?[x\u00d7][ ]?))?(?P<n>[1-9]\d{0,2},\d{3}|[1-9]\d{0,5})[ -]?[x\u00d7*]?[ ]?"
        rf"(?:{_GPU}|GPU)s?\b(?P<each>(?:[ ]GPUs)?(?:/|[ ]per[ ])node)?"
    ),
    _pattern(r"(?<![a-z\d])(?P<nodes>[1-9]\d{0,3})n(?P<n>[48])g(?![a-z])"),
    _pattern(r"(?:\bGPUs|GPU[ ]count|world[ _]size)[ ]?[=:][ ]?(?P<n>[1-9]\d{0,5})\b(?![.,]\d)"),
)
_DTYPE = _pattern(r"(?<![a-z])(?:mx|nv)?(?:(bf|fp|tf)|(b?float))(4|8|16|32)(?!\d)")
_PEAKS = (
    _pattern(r"(?:MFU[ ]?@[ ]?|peak(?:[ _]tflops)?(?:[ ]of)?[ =:(~]{1,3})(\d{2,5}(?:\.\d)?)\b"),
    _pattern(r"(?<![\d.,])(\d{2,5}(?:\.\d)?)[ ]TFLOP\S{0,8}[ ](?:\w{1,6}[ ]){0,2}peak"),
)
_MTP = _pattern(
    r"(?P<off>\b(?:no|without)[ ]MTP\b|\bMTP[ =:]{1,3}(?:off|disabled|false)\b)"
    r"|\bMTP(?:[ _](?:num_layers|depth|layers))?[ =:-]{0,2}(?P<depth>\d)\b(?![.,]\d)"
    r"|(?P<on>\bwith[ ]MTP\b|\bMTP[ =:]{1,3}(?:on|enabled|true)\b)"
)
_GRID = _pattern(r"grid\w{0,4}[ =:(\[]{1,4}([1-9]\d{0,3})" + r"[, x\u00d7]{1,3}([1-9]\d{0,3})" * 2)
_SCOPE = _pattern(
    r"\b(?:figures|numbers|values|rates|results|throughputs?|all)[ ](?:are[ ]|is[ ])?"
    r"(?:(?P<gpu>per[ -](?:gpu|device|rank))|totals?\b|aggregate|summed)"
)
_ENOUGH = 8  # values of one field: more cannot make it more ambiguous


def mentions_in(text: str) -> Mentions:
    found: Mentions = defaultdict(set)
    for name, pattern in (*((n, c.pattern) for n, c in CIRCUMSTANCES.items()), *_FLAGS.items()):
        if pattern.search(text):
            found[name].add(True)
    # What is read is blanked, so that the 3 of "Llama 3 H100" is not also a count of GPUs.
    names = MODEL_NAME.findall(text)
    found["model"] = {model_name(name) for name in names if not name.endswith(".py")}
    text = _read_batch(_read_lengths(MODEL_NAME.sub(";", text), found), found)
    _read_hardware(text, found)
    for match in _MTP.finditer(text):
        found["mtp"].add(int(match["depth"] or bool(match["on"])))
    found["grid"] = {tuple(map(int, sizes)) for sizes in _GRID.findall(text)}
    found["scope"] = {"gpu" if match["gpu"] else "total" for match in _SCOPE.finditer(text)}
    return merged([found])


def merged(several: Iterable[Mentions]) -> Mentions:
    result: Mentions = {}
    for mentions in several:
        for field, values in mentions.items():
            if values and len(known := result.setdefault(field, set())) < _ENOUGH:
                known.update(sorted(values, key=str)[:_ENOUGH])
    return result


def _number(match: re.Match[str]) -> int:
    return int(match["n"].replace(",", "")) * (1024 if match.groupdict().get("k") else 1)


def _read_lengths(text: str, found: Mentions) -> str:
    for pattern in _LENGTHS:
        for match in pattern.finditer(text):
            parts = match.groupdict()
            found["length"] |= {_number(match), None} if parts.get("more") else {_number(match)}
            if parts["inexact"] or parts.get("averaged"):
                found["inexact length"].add(_number(match))
            elif pattern in _LENGTHS[:2]:
                found["real length"].add(_number(match))
            if parts.get("batch"):
                found["batch"].add(int(parts["batch"]))
        text = pattern.sub(";", text)
    return text


def _read_batch(text: str, found: Mentions) -> str:
    for match in _BATCH.finditer(text):
        if not match["local"]:
            unclear = match["more"] or match["tokens"]
            found["batch" if match["global"] else "some batch"].add(
                None if unclear else _number(match)
            )
    return _BATCH.sub(";", text)


def _read_hardware(text: str, found: Mentions) -> None:
    for name in _GPU_NAME.findall(text):
        found["gpu"].add(re.sub(r"[_-]", " ", name.upper()))
    for pattern in _GPU_COUNTS:
        for match in pattern.finditer(text):
            parts = match.groupdict()
            if parts.get("nodes") or not parts.get("each"):
                found["gpus"].add(_number(match) * int(parts.get("nodes") or 1))
    for short, long, bits in _DTYPE.findall(text):
        found["dtypes"].add((short.lower() or ("bf" if len(long) > 5 else "fp")) + bits)
    for pattern in _PEAKS:
        found["peaks"] |= {Fraction(peak) for peak in pattern.findall(text)} - {0}
