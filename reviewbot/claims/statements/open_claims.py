"""Statements that only a run can settle: tests pass, nothing changed, the loss matches, faster."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from reviewbot.claims.document import Block, Sentence
from reviewbot.claims.intervals import Interval
from reviewbot.claims.statements.speed import find_speeds
from reviewbot.claims.statements.wording import COUNT, counted, is_asserted, quote, sentences
from reviewbot.model import Claim
from reviewbot.prose import code, listing

JobKind = Literal["tests", "same-output", "golden", "speed"]  # those that a model may name

_WORDS = r"(?: [\w`./-]{1,60}){0,3}?"
_STAYS = r"(?: (?:is|are|was|were|stays?|remains?))?(?: (?:still|exactly|bit-?wise|numerically))?"
_SAME = r"(?:unchanged|identical|the same|preserved|bit-?(?:exact|identical))\b"
_NO_CHANGE = r"(?:no changes? (?:in|to)|(?:does not|doesn['\u2019]t) (?:change|alter|affect))"
# Alone, "the loss" may be the function: "the loss mask", "the loss of information".
_LOSS = r"loss(?:es)?(?: (?:curves?|values?)\b|(?= (?:as|at|on|and|but)\b|[.,;:!)]|$))"
_PASS = (
    r"(?: (?:all|are|still|now)){0,2} pass(?:ed|es|ing)?\b(?! (?:an?|the|it|in an?|through|to)\b)"
)
_OLD_CODE = (
    r"(?:(?:on|at|against) (?:the )?(?:current |unpatched |unfixed )?"
    r"`?(?:main|master|base|(?:old|previous|original) code)\b"
    r"|(?:without|before) (?:this|the|my) (?:fix|change|patch|PR)\b)"
)
_FAILS_AT_BASE = re.compile(
    rf"\btests?\b(?: [\w`./:-]{{1,120}}){{0,4}}? fail(?:s|ed|ing)? {_OLD_CODE}"
    rf"|\b{_OLD_CODE},? (?:the |this |these )(?:new |added |regression )*tests? fail(?:s|ed)?\b",
    re.I,
)
# Of a failure that the change did not bring, and may not mend.
_IS_OLD = re.compile(
    r"\b(also|too|as well|already|pre-?existing|unrelated|same|still|flaky)\b", re.I
)
_DENIED = re.compile(r"\b(not|never|no|should|would|could|might|may|must)\b", re.I)
_PATTERNS: dict[JobKind | Literal["flops"], re.Pattern[str]] = {
    "flops": re.compile(
        rf"\bFLOPs?(?: (?:counts?|figures?|numbers?|estimates?))?{_STAYS}"
        rf" (?:(?:now )?(?:match(?:es|ed)?|agrees?)\b|{_SAME})|\bidentical FLOPs\b",
        re.I,
    ),
    "tests": re.compile(
        rf"(?P<count>{COUNT})(?:(?: ?/ ?| (?:out )?of )\d{{1,7}})?"
        rf"(?:{_WORDS} (?:tests?|test cases?){_PASS}| passed\b)"
        rf"|\b(?:tests|test suites?){_PASS}",
        re.I,
    ),
    "same-output": re.compile(
        rf"\b(?:behaviou?r|outputs?|numerics){_STAYS} {_SAME}"
        r"|\bno (?:functional|behaviou?r(?:al)?|numerical) changes?\b"
        rf"|\b{_NO_CHANGE}"
        r"(?: the| any)?(?: existing| runtime| default)? (?:behaviou?r|outputs?|numerics)\b"
        r"|\b(?:bit-?wise[ -])?identical outputs?\b|\bbehaviou?r-preserving\b",
        re.I,
    ),
    "golden": re.compile(
        rf"\b(?:loss(?:es)?|convergence)(?: curves?| values?)?{_STAYS}"
        rf" (?:match(?:es|ed)?\b|overlaps?\b|on par\b|{_SAME})"
        r"|\b(?:identical|matching) loss (?:curves?|values?)\b"
        rf"|\b{_NO_CHANGE}(?: the)?(?: training)? {_LOSS}"
        r"|(?:^|(?<=[,;:] )|\b(?:gives?|yields?|produces?|reach(?:es)?) (?:exactly )?)"
        rf"(?:the )?(?:same|identical) {_LOSS}",
        re.I,
    ),
}
_MATCHES_GOLDEN = re.compile(
    rf"\bmatch(?:es|ed|ing)?{_WORDS} [\w./-]{{0,120}}goldens?(?![a-z])", re.I
)
_EQUALITY = re.compile(rf"\b(?:{_SAME}|exact|bit|equal|perfect|digit|main\b|base\b|before)", re.I)
EXCEPTION = re.compile(r"\b(otherwise|other|except|apart from|aside from|besides)\b", re.I)
_KINDS = {
    "flops": ("FLOPs claim", "calling the repository's FLOPs function at base and at head"),
    "tests": ("test result", "running the tests"),
    "same-output": ("behaviour claim", "comparing the output at base and at head"),
    "golden": ("loss claim", "training and comparing the curve with golden values"),
    "speed": ("speed claim", "timing base and head"),
}


@dataclass(frozen=True)
class OpenStatement:
    text: str
    line: int
    job: JobKind | Literal["flops"]
    stated: str


def find_open_statements(document: Sequence[Block]) -> Iterator[OpenStatement]:
    for sentence in sentences(document):
        yield from _in_sentence(sentence)


def _in_sentence(sentence: Sentence) -> Iterator[OpenStatement]:
    text, line = sentence.text, sentence.line
    for job, pattern in _PATTERNS.items():
        for match in pattern.finditer(text):
            said = quote(text, *match.span())
            # A job cannot tell the difference that was meant from one that was not.
            if is_asserted(text, match.start()) and (job == "tests" or not EXCEPTION.search(said)):
                yield OpenStatement(said, line, job, match[0].replace("`", ""))
    for match in _FAILS_AT_BASE.finditer(text):
        if is_asserted(text, match.start()) and not (
            _IS_OLD.search(text) or _DENIED.search(match[0])
        ):
            yield OpenStatement(
                quote(text, *match.span()), line, "tests", match[0].replace("`", "")
            )
    for speed in find_speeds(text):
        yield OpenStatement(speed.text, line, "speed", speed.stated)


def open_claim(statement: OpenStatement, jobs: Sequence[Mapping[str, object]]) -> Claim:
    """`jobs` are those that the settings declare."""
    kind, how = _KINDS[statement.job]
    names = [code(job.get("name")) for job in jobs if job.get("kind") == statement.job]
    where = f"`reviewbot verify` runs {listing(names)}" if names else "the settings declare none"
    if not jobs and statement.job == "tests":
        where = "`reviewbot verify` runs one"
    return Claim(
        kind=kind,
        text=statement.text,
        verdict="unverified",
        reason=f"A {code(statement.job)} job could settle it by {how}; {where}.",
        line=statement.line,
        stated=statement.stated,
        settled_by=statement.job,
    )


def claimed_test_count(claim: Claim) -> int | None:
    """How many tests are said to pass. None where the claim gives no number."""
    said = claim.read_as or claim.stated or claim.text
    match = claim.settled_by == "tests" and _PATTERNS["tests"].match(said)
    return counted(match["count"]) if match and match["count"] else None


def claims_failure_at_base(claim: Claim) -> bool:
    """True of "the new test fails on main". Any other claim about tests says that they pass."""
    return bool(_FAILS_AT_BASE.fullmatch(claim.stated or ""))


def claims_unchanged(claim: Claim) -> bool:
    """Whether it compares with the base, which "FLOPs match" need not."""
    return bool(_EQUALITY.search(re.sub(r"\bexactly\b", "", claim.text)))


def claims_only_a_golden_match(claim: Claim) -> bool:
    """True of "the loss matches the golden". Any other loss claim says that it is unchanged."""
    said = _PATTERNS["same-output"].sub("", claim.text)
    return bool(_MATCHES_GOLDEN.search(said)) and not _EQUALITY.search(said)


def claims_same_numbers(claim: Claim) -> bool:
    """True of "no numerical change" and "the loss is unchanged", which training curves can show."""
    if claim.settled_by == "golden":
        return not claims_only_a_golden_match(claim)
    return claim.settled_by == "same-output" and "numeric" in claim.text.lower()


def claimed_speed_ratio(claim: Claim) -> Interval | None:
    """The head's speed over the base's, by every fair reading of the claim.

    None where it is no claim of a ratio, sets no lower limit ("up to 2x"), or compares with
    something other than the base ("2x faster than NumPy").
    """
    speeds = find_speeds(claim.read_as or claim.text) if claim.settled_by == "speed" else ()
    meant = (each for each in speeds if claim.read_as or claim.stated in (None, each.stated))
    return next((each.ratio for each in meant), None)
