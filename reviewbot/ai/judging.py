"""Make a typed claim of what the model read, and hand it to the code that judges ours."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from reviewbot.ai.failures import Dropped
from reviewbot.ai.readings import (
    Read,
    ReadDelta,
    ReadPin,
    ReadRate,
    ReadRun,
    ReadSetting,
    ReadStatement,
)
from reviewbot.claims.derived.clauses import Clause, free_relation
from reviewbot.claims.document import Block, Sentence
from reviewbot.claims.figures import Figure, figures
from reviewbot.claims.quotes import Misquoted, Quote, locate
from reviewbot.claims.rates.find import setup_around
from reviewbot.claims.rates.judging import judge
from reviewbot.claims.rates.measurement import Measurement, Quantity, Stated
from reviewbot.claims.rates.quantities import Name, read_named
from reviewbot.claims.relations import Pair
from reviewbot.claims.statements.open_claims import EXCEPTION, OpenStatement, open_claim
from reviewbot.claims.statements.pin_verdicts import NOUN, judge_pins
from reviewbot.claims.statements.pins import ELSEWHEN, HASH, PinStatement
from reviewbot.claims.statements.setting_verdicts import Configs, judge_setting
from reviewbot.claims.statements.settings import ADVICE, QUALIFIED, SettingStatement
from reviewbot.claims.statements.speed import CEILING, OTHER_BASELINE, find_speeds
from reviewbot.claims.statements.wording import COUNT, outside_instructions
from reviewbot.model import Claim
from reviewbot.rule import Review

_UNFIT = "uncheckable claim"
_FLOPS = re.compile(r"\b(?:([gtpe])(?:iga|era|eta|xa)?[ -]?)?(?:flop|floating[ -]point op)", re.I)
_KEY = re.compile(r"(?:--)?[A-Za-z_][\w.-]*")


@dataclass
class Judge:
    review: Review
    document: Sequence[Block]
    known: list[Claim]  # our readers' claims, and then those that have been judged here

    def claims(self, read: Read) -> list[Claim]:
        """Raises `Dropped` or `Unreadable`."""
        try:
            quote = locate(self.document, read.quote)
            found, meaning = self._judged(read, quote)
        except Misquoted:
            raise Dropped("misquoted claim") from None
        if not found:
            raise Dropped(_UNFIT)
        near = list(filter(quote.is_near, self.known))
        new = [each for each in found if not any(_repeats(read, each, old) for old in near)]
        if not new:
            raise Dropped("repeated claim")
        marks = {"text": quote.text, "read_by": self.review.settings.ai.model, "read_as": meaning}
        marked = [claim.model_copy(update=marks) for claim in new]
        self.known += marked
        return marked

    def _judged(self, read: Read, quote: Quote) -> tuple[list[Claim], str]:
        """The verdicts, and the reading in plain words."""
        match read:
            case ReadDelta():
                return _delta(read, quote)
            case ReadSetting():
                return self._setting(read, quote)
            case ReadPin():
                return self._pin(read, quote)
            case ReadRun():
                return self._run(read, quote)
            case ReadStatement():
                return self._statement(read, quote)

    @cached_property
    def _configs(self) -> Configs:
        return Configs(self.review.change)

    def _setting(self, read: ReadSetting, quote: Quote) -> tuple[list[Claim], str]:
        key, value = quote.find(read.key), quote.find(read.value)
        old = quote.find(read.old)[0] if read.old else None
        told = set(outside_instructions(self.document))
        is_told = all(Sentence(block.text, block.line) in told for block in quote.blocks)
        _require(is_told and _KEY.fullmatch(key[0]) and quote.asserts(key.start()))
        has_unit = any(f.unit and f.start <= value.start() < f.end for f in figures(quote.around))
        statement = SettingStatement(
            text=quote.text,
            line=quote.line,
            key=key[0],
            value=str(read.switch == "on").lower() if read.switch else value[0],
            stated=value[0],
            old=old,
            is_switch=bool(read.switch),
            is_definite=not (
                has_unit or QUALIFIED.search(quote.around) or ADVICE.search(quote.around)
            ),
        )
        claim = judge_setting(statement, self._configs)
        meaning = f"this change sets {key[0]}{f' from {old}' if old else ''} to {statement.value}"
        return [claim] if claim else [], meaning

    def _pin(self, read: ReadPin, quote: Quote) -> tuple[list[Claim], str]:
        new = quote.find(read.new)
        old, name = (each and quote.find(each)[0] for each in (read.old, read.submodule))
        _require(all(re.fullmatch(HASH, each) for each in (new[0], old) if each))
        _require(self.review.change.head.gitlinks and quote.asserts(new.start()))
        # As in our own reading, only a text that speaks of a submodule or pin can be refuted.
        noun = " submodule" * bool(re.search(rf"\b{NOUN}", quote.around, re.I))
        subject = f"{name or 'the'}{noun}"
        is_definite = not ELSEWHEN.search(quote.around)
        statement = PinStatement(quote.text, quote.line, subject, old or None, new[0], is_definite)
        moved = f"{name or 'a submodule'}{f' from {old}' if old else ''}"
        return judge_pins([statement], self.review), f"this change moves {moved} to {new[0]}"

    def _run(self, read: ReadRun, quote: Quote) -> tuple[list[Claim], str]:
        """The set-up is the one that our own reader finds around the quote."""
        _require(len({each.quantity for each in read.figures}) == len(read.figures))
        stated: list[Stated] = []
        for each in read.figures:
            stated.append(_rate(each, quote, [earlier.figure for earlier in stated]))
        title = self.review.pull_request.title or ""
        setup = setup_around(self.document, title, quote.line, quote.around)
        claims = judge(Measurement(setup, tuple(stated), quote.line), self.review.settings.flops)
        scopes = {"gpu": " for each GPU", "total": " for all GPUs", None: ""}
        named = (f"{s.text} is its {s.quantity.value}{scopes[s.scope]}" for s in stated)
        return claims, f"of one training run, {', and '.join(named)}"

    def _statement(self, read: ReadStatement, quote: Quote) -> tuple[list[Claim], str]:
        _require(quote.asserts(quote.start))
        if read.job == "speed":
            stated, meaning = _speed(read, quote)
        elif read.job == "tests":
            stated, meaning = _tests(read, quote)
        else:
            if read.figure:
                quote.find(read.figure)
            _require(not EXCEPTION.search(quote.around))
            what = "loss curve" if read.job == "golden" else "output"
            stated, meaning = quote.text, f"this change leaves the {what} as it was"
        statement = OpenStatement(quote.text, quote.line, read.job, stated)
        return [open_claim(statement, self.review.settings.job)], meaning


def _require(condition: object) -> None:
    if not condition:
        raise Dropped(_UNFIT)


def _delta(read: ReadDelta, quote: Quote) -> tuple[list[Claim], str]:
    written = quote.figure(read.stated)
    old = quote.figure(read.old, written)
    new, stated = quote.figure(read.new, written, old), _factor(written, quote)
    _require(stated.sign != "\u00b1" and quote.asserts(stated.start))
    clause = Clause(quote.around, quote.line, stated)
    is_loose = clause.is_loose or any(_is_in_range(each, quote) for each in (old, new))
    doubt = "A figure is a bound, or one end of a range." if is_loose else None
    old, new = (replace(each, dimension=read.measures) for each in (old, new))
    pair = Pair(old, new, ordered=True)
    relation = free_relation(quote.text, quote.line, stated, pair, clause.words)
    claim = replace(relation, doubt=doubt or relation.doubt).judge()
    return [claim], f"{stated.text} is the change from {old.text} to {new.text}"


def _factor(figure: Figure, quote: Quote) -> Figure:
    is_factor = not figure.unit and quote.around.startswith((" times", "-fold"), figure.end)
    return replace(figure, unit="x") if is_factor else figure


def _is_in_range(figure: Figure, quote: Quote) -> bool:
    lead, tail = quote.around[: figure.start], quote.around[figure.end :]
    return bool(re.search(r"\d[%x]?[-\u2013]$", lead) or re.match(r"[-\u2013]\d", tail))


def _rate(read: ReadRate, quote: Quote, taken: Sequence[Figure]) -> Stated:
    figure, quantity = quote.figure(read.figure, *taken), Quantity(read.quantity)
    prefix = ""
    if "FLOP" in quantity.value:  # its scale is the text's to give, not the model's
        own = _FLOPS.match(quote.around, figure.end + 1)
        prefixes = {each.lower() for each in _FLOPS.findall(own[0] if own else quote.around)}
        _require(len(prefixes) == 1)
        [prefix] = prefixes
    doubt = "The figure is a range." if _is_in_range(figure, quote) else None
    stated = read_named(Name(quantity, prefix, read.scope, doubt), figure, quote.around)
    if stated is None or not quote.asserts(figure.start):
        raise Dropped(_UNFIT)
    return stated


def _speed(read: ReadStatement, quote: Quote) -> tuple[str, str]:
    """The reading is in words that our own reader knows, since the job reads it again."""
    _require(read.figure and read.sense)
    figure = _factor(quote.figure(read.figure or ""), quote)
    lead, tail = quote.around[: figure.start], quote.around[figure.end :]
    _require(not (CEILING.search(lead) or OTHER_BASELINE.search(tail)))
    _require(quote.asserts(figure.start) and not _is_in_range(figure, quote))
    times = " times" * (figure.unit == "x" and figure.text[-1].isdigit())
    meaning = f"{figure.text}{times} {read.sense}"
    _require(any(each.ratio for each in find_speeds(meaning)))
    return figure.text, meaning


def _tests(read: ReadStatement, quote: Quote) -> tuple[str, str]:
    if read.figure is None:  # with its count left out, any number of passes would verify it
        _require(not figures(quote.around))
        return quote.text, "the tests pass"
    number = quote.find(read.figure)[0]
    _require(re.fullmatch(COUNT, number, re.I))
    return number, f"{number} tests pass"


def _repeats(read: Read, claim: Claim, known: Claim) -> bool:
    """`known` stands in the same paragraphs."""
    match read:
        case ReadSetting():
            return known.kind == claim.kind and read.key.strip("`") in known.text
        case ReadPin():
            return known.kind == claim.kind and read.new in known.text
        case ReadStatement(job=job) if job != "speed":
            return known.settled_by == job
        case ReadDelta() if known.kind == "speed claim":
            return False  # that one waits for a job, and this one is the arithmetic
    return bool(_values(claim) & _values(known))


def _values(claim: Claim) -> set[object]:
    return {abs(each.value) for each in figures(claim.stated or "")}
