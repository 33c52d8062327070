"""A model at some lengths, with the function's figures and what they are held to."""

from typing import NamedTuple

from reviewbot.prose import code


class Case(NamedTuple):
    model: str
    lengths: str
    ours: int
    base: float | None
    head: float
    real_base: int | None = None  # the model's own count, in the job's convention
    real_head: int | None = None

    @property
    def where(self) -> str:
        return f"{code(self.model)} at {code(self.lengths)} tokens"

    @property
    def standard(self) -> int:
        return self.real_head or self.ours

    @property
    def error(self) -> float:
        return self.head / self.standard - 1

    @property
    def base_error(self) -> float | None:
        """Against the base's own model, where both were counted."""
        standard = self.real_base if self.real_base and self.real_head else self.standard
        return None if self.base is None else self.base / standard - 1

    @property
    def our_error(self) -> float:
        """Against the newest model that was counted."""
        return self.ours / (self.real_head or self.real_base or self.ours) - 1

    @property
    def model_change(self) -> float:
        return self.real_head / self.real_base - 1 if self.real_base and self.real_head else 0

    def is_wrong(self, rtol: float) -> bool:
        return abs(self.error) > rtol

    def is_worse(self, rtol: float) -> bool:
        return abs(self.error) > abs(self.base_error or 0) + rtol

    def has_moved(self, rtol: float) -> bool:
        is_new_figure = self.base is not None and abs(self.head - self.base) > rtol * self.ours
        return is_new_figure or abs(self.model_change) > rtol


def describe(case: Case) -> str:
    if case.base_error is None:
        before = "the base gave no figure"
    elif case.base == case.head and not case.model_change:
        before = "the base gave the same"
    else:
        before = f"the base was {off(case.base_error)}"
    sentence = (
        f"{case.where} is {off(case.error)}: "
        f"{case.head:,.0f} FLOPs for {case.standard:,}; {before}."
    )
    if case.model_change:
        way = "more" if case.model_change > 0 else "less"
        sentence += f" The model does {_percent(case.model_change)} {way} than at the base"
        sentence += ", and the function gives the same." if case.base == case.head else "."
    return sentence


def against_the_model(case: Case) -> str:
    return (
        f"{case.where} really takes {case.standard:,} FLOPs. "
        f"The function is {off(case.error)}, and our count is {off(case.our_error)}."
    )


def off(error: float) -> str:
    if round(error, 5) == 0:
        return "right"
    return f"{_percent(error)} {'high' if error > 0 else 'low'}"


def _percent(share: float) -> str:
    return f"{abs(share):.{1 if abs(share) >= 0.01 else 3}%}"
