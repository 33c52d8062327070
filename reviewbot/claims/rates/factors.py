"""The ways in which one quantity may follow from another, given the set-up."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import lru_cache
from itertools import product

from reviewbot.claims.rates.measurement import TERA, Setup
from reviewbot.claims.units import Scope
from reviewbot.errors import NotSupported, ReviewError
from reviewbot.flops.conventions import CONVENTIONS, DEFAULT, FORMULAS, Convention, departure
from reviewbot.flops.counting import count_flops
from reviewbot.flops.models import built_in_configs, built_in_name, load_model, usual_mtp
from reviewbot.flops.peaks import PeakTable, find_peak
from reviewbot.flops.shape import Attention, DeltaNet, Model
from reviewbot.prose import code

_VOCABULARY_MULTIPLES = (1, 128, 256, 512, 1024)  # Megatron-LM's 128, times TP
_WORTH_A_NOTE = Fraction(1, 200)


@dataclass(frozen=True)
class Factor:
    value: Fraction
    working: str = ""  # such as "/ 8 GPUs"
    convention: str | None = None
    note: str | None = None
    doubt: str | None = None  # fitting this factor excuses a figure, and does not verify it
    slack: Fraction = Fraction(0)  # its own rounding, as a share


_ONE = Factor(Fraction(1))


@dataclass(frozen=True)
class Ways:
    """The factors that might apply, likeliest first, or else why none can be given."""

    factors: Sequence[Factor] = (_ONE,)
    missing: tuple[str, ...] = ()
    obstacle: str | None = None
    doubt: str | None = None  # why the true factor may be none of these

    def __mul__(self, other: "Ways") -> "Ways":
        factors = [
            Factor(
                a.value * b.value,
                f"{a.working} {b.working}".strip(),
                a.convention or b.convention,
                a.note or b.note,
                a.doubt or b.doubt,
                a.slack + b.slack,
            )
            for a, b in product(self.factors, other.factors)
        ]
        missing = tuple(dict.fromkeys(self.missing + other.missing))
        return Ways(factors, missing, self.obstacle or other.obstacle, self.doubt or other.doubt)


_RECOMPUTED = "It fits if the TFLOP/s count a recomputed forward pass."
TO_RECOMPUTED = Ways([_ONE, Factor(Fraction(4, 3), doubt=_RECOMPUTED)])
FROM_RECOMPUTED = Ways([_ONE, Factor(Fraction(3, 4), doubt=_RECOMPUTED)])


def _lacking(**inputs: object) -> Ways:
    names = {
        "model": "the model",
        "length": "the sequence length",
        "batch": "the global batch size",
        "gpus": "the number of GPUs",
        "gpu": "the GPU",
        "grid": "the image's grid",
    }
    return Ways((), tuple(names[key] for key, value in inputs.items() if value is None))


def rescoped(setup: Setup, source: Scope | None, target: Scope | None) -> Ways:
    """Between one GPU's share and the total. A scope that is not known may be either."""
    is_open = source is None or target is None
    if source == target or (is_open and setup.gpus is None):
        return Ways()
    if (gpus := setup.gpus) is None:
        return _lacking(gpus=None)
    if source == "gpu" or target == "total":
        factor = Factor(Fraction(gpus), f"\u00d7 {gpus} GPUs")
    else:
        factor = Factor(Fraction(1, gpus), f"/ {gpus} GPUs")
    return Ways([_ONE, factor] if is_open else [factor])


def tokens_in_a_sequence(setup: Setup) -> Ways:
    if (length := setup.length) is None:
        return _lacking(length=None)
    return Ways([Factor(Fraction(length), f"\u00d7 {length:,} tokens")], doubt=setup.doubt)


def tokens_in_a_step(setup: Setup) -> Ways:
    if setup.obstacle:
        return Ways((), obstacle=setup.obstacle)
    if (batch := setup.batch) is None:
        return _lacking(batch=None, length=setup.length)
    sequences = Ways(
        [Factor(Fraction(batch), f"\u00d7 {batch:,} sequences")],
        doubt=None if setup.batch_is_global else "The batch size may not be the global one.",
    )
    return sequences * tokens_in_a_sequence(setup)


def over_the_peak(setup: Setup, table: PeakTable) -> Ways:
    peaks = dict.fromkeys(sorted(setup.peaks), "the description's own peak")
    if setup.gpu is None and not peaks:
        return _lacking(gpu=None)
    # Low-precision runs are often quoted against the BF16 peak, and "H100" may be any H100.
    dtypes = dict.fromkeys(["bf16", *sorted(setup.dtypes or ["fp8"])])
    variants = ["", " NVL", " PCIe"] if setup.gpu else []
    for variant, dtype in product(variants, dtypes):
        with suppress(NotSupported):
            peak = find_peak(f"{setup.gpu}{variant}", dtype, table)
            for owner, tflops in {"": peak.tflops, **peak.others}.items():
                whose = f", in {owner}" if owner else ""
                peaks.setdefault(Fraction(str(tflops)), f"{peak.gpu}, dense {dtype}{whose}")
    if not peaks:
        reason = f"The peak of {code(setup.gpu)} is not known; add it under `[flops.peaks]`."
        return Ways((), obstacle=reason)
    return Ways(
        [
            Factor(1 / (peak * TERA), f"/ {float(peak):g} TFLOP/s ({source})")
            for peak, source in peaks.items()
        ]
    )


def flops_of_a_token(setup: Setup) -> Ways:
    if blocked := _without_a_count(setup):
        return blocked
    images = None
    if setup.model and (shape := _shape(setup.model)).tower:
        images = f"The count for {setup.model} needs each step's text lengths and image grids."
        if not shape.has(DeltaNet):  # Qwen3.5 is as often trained on text alone
            return Ways((), obstacle=images)
    if setup.model is None or setup.length is None:
        return _lacking(model=setup.model, length=setup.length)
    return Ways(_counts(setup.model, setup.length, setup.mtp), doubt=setup.doubt or images)


def flops_of_an_image(setup: Setup) -> Ways:
    if blocked := _without_a_count(setup):
        return blocked
    if setup.model is None or setup.grid is None:
        return _lacking(model=setup.model, grid=setup.grid)
    counts = {}
    for name in ("bridge", "megatron", "executed", DEFAULT):
        try:
            counts[name] = count_flops(setup.model, grids=[setup.grid], convention=name).flops
        except ReviewError as error:
            return Ways((), obstacle=f"The image cannot be counted: {error}.")
    more = counts["executed"] / counts["bridge"] - 1
    note = f"The real tower executes {more:+.0%} FLOPs against Bridge's formula."
    factors = [
        Factor(
            Fraction(flops),
            f"{flops:,} FLOPs ({setup.model}, grid {setup.grid}; {CONVENTIONS[name].title})",
            name,
            None if name in ("executed", DEFAULT) else note,
        )
        for name, flops in counts.items()
    ]
    return Ways(factors, doubt=setup.doubt)


def _without_a_count(setup: Setup) -> Ways | None:
    if setup.obstacle:
        return Ways((), obstacle=setup.obstacle)
    if setup.model and not built_in_name(setup.model):
        return Ways((), obstacle=f"{code(setup.model)} is not the whole name of a built-in model.")
    return None


@lru_cache(maxsize=64)
def _shape(model: str) -> Model:
    return load_model(built_in_configs()[built_in_name(model) or model])


@lru_cache(maxsize=64)
def _counts(model: str, length: int, mtp: int | None) -> tuple[Factor, ...]:
    shape = _shape(model)
    # A stated depth comes first, but some frameworks train MTP and do not count it.
    depths = usual_mtp(built_in_name(model) or model) if mtp is None else dict.fromkeys([mtp, 0])
    paddings = {-(-shape.vocabulary // n) * n: n for n in reversed(_VOCABULARY_MULTIPLES)}
    factors = []
    for multiple, depth in product(sorted(paddings.values()), depths):
        counts = {}
        for formula in FORMULAS:
            with suppress(NotSupported):
                counts[formula] = count_flops(
                    shape, [length], convention=formula, mtp=depth, pad_vocab_to=multiple
                ).flops
        options = f", MTP depth {depth}" * bool(depth)
        options += f", vocabulary padded to a multiple of {multiple}" * (multiple > 1)
        for formula, flops in counts.items():
            source = f"{model} at {length:,} tokens, {formula.title}{options}"
            note = _overcount(formula, shape, Fraction(flops, counts[CONVENTIONS[DEFAULT]]) - 1)
            factor = _per_token(flops, length, source)
            factors.append(replace(factor, convention=formula.name, note=note))
    return (*factors, *_informal_counts(shape, length))


def _per_token(flops: int, length: int, source: str) -> Factor:
    return Factor(Fraction(flops, length), f"\u00d7 {flops // length:,} FLOPs per token ({source})")


def _overcount(formula: Convention, shape: Model, excess: Fraction) -> str | None:
    if excess < _WORTH_A_NOTE or not (cause := departure(formula, shape)):
        return None
    return (
        f"The {code(formula.name)} convention overcounts this run by {float(excess):.1%}: {cause}."
    )


def _informal_counts(shape: Model, length: int) -> Iterator[Factor]:
    """Formulas that people really use, so that a figure made with one is no slip."""
    parts = count_flops(shape, [length]).parts
    weights = sum(parts.values()) - parts.get("attention scores", 0)
    without_attention = "6 \u00d7 parameters \u00d7 tokens, which leaves out attention"
    formulas = dict.fromkeys([weights, weights + parts["logits"]], without_attention)
    if layers := sum(isinstance(block, Attention) for block in shape.blocks):
        by_width = 12 * layers * shape.hidden * length**2
        formulas[weights + by_width] = "PaLM's formula with hidden size / heads as the head size"
    for flops, formula in formulas.items():
        doubt = f"It fits none of the conventions, but it does fit {formula}."
        yield replace(_per_token(flops, length, formula), convention="informal", doubt=doubt)
