"""How arithmetic is written in a sentence, and whether the words can mean anything else."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

from reviewbot.claims.derived import words
from reviewbot.claims.derived.clauses import before
from reviewbot.claims.estimates import Estimate
from reviewbot.claims.figures import Figure, figures
from reviewbot.claims.units import conversion, dimension, size, whole_words

_MAX_OPERANDS = 16
_TIMES = re.compile(r"(?<=[\d )])[x\u00d7\u00b7](?= {0,4}[~(]?\d)")
_DEGREE = re.compile(r"\b[tpdc]p[= ]?(?=\d)", re.I)
_WORD = r"(?!(?:and|or|vs|to|from|with|at|is|was|but|instead)\b)[A-Za-z][\w'-]{0,24}"
_PER = r"(?:/[A-Za-z]{1,12})?"
NOUN = rf"(?P<noun>(?:-[a-z]{{1,12}})?{_PER}(?: {_WORD}{_PER}){{0,4}}?)"
_OF = r" (?:out )?of (?:the |all |an? )?(?:[A-Za-z]{2,12} (?=\d[\d,]{2}))?"
_LABEL = r"[A-Za-z_]{2,20}[ =]"  # of a part: "prompt=586 + response=477"
_OPERATOR = re.compile(
    rf"{NOUN}(?P<sign>\)? ?[*/\u00f7+\u2212] {{0,4}}\(?|\)? [-\u2013] \(?|{_OF})"
    rf"(?:\$|(?<=\+ ){_LABEL})?"
)
_EQUALS = re.compile(rf"{NOUN}\)?(?: [=\u2248] |(?<![A-Za-z]) ?[=\u2248] ?)\(?\$?")
_BRACKET = re.compile(rf"{NOUN} ?[(\[](?:= ?|(?P<label>{_LABEL}))?")
_CLOSES = re.compile(rf"{NOUN}(?:[)\]]|[,;] )")
# An operand that is a name, a power or a function may stand just outside what was read.
GOES_BACK = re.compile(
    r"(?:[*/\u00f7\u00d7+\u2212^]|\bx|\w -) ?\(?(?:\w{1,20}[= ]?)?$"
    r"|\w\($|[$^]$|(?<![\w=.])\d{1,3} $"
)
_GOES_ON = re.compile(r"(?: ?[A-Za-z]{1,20}){0,2}\)? ?(?:[*\u00f7\u00d7+^]|/ ?\d|x |[-\u2013] ?\d)")
_OUTCOME = whole_words(
    r"pass\w{0,3}|fail\w{0,4}|(?:re)?solved|correct|succe\w{2,6}|match\w{0,3}|hits?|wins?|errors?"
    r"|tasks|problems|questions|instances|tests|cases"
)
# A percentage of these is no share of a count, and "epoch 1/3" is no share.
_NO_SHARE = whole_words(
    r"mfu|util\w{0,9}|mem(?:ory)?|reward|loss|mean|av(?:era)?ge?"
    r"|(?:epoch|step|iter\w{0,5}|[tpe]p|\d{1,9}(?:/| of )\d{1,9} (?:\u2192|to|vs\.?))$"
)


@dataclass(frozen=True)
class Side:
    """Figures that only operators part, or a lone one."""

    figures: Sequence[Figure]
    signs: Sequence[str]  # between them, with any brackets; "of" after a percentage

    @property
    def is_share(self) -> bool:
        return [*self.signs] == ["/"] and 0 <= self.figures[0].value <= self.figures[1].value


def find_sides(text: str) -> tuple[str, list[Side]]:
    """With the text that they are in: as long, with one sign for products and "TP2" a number."""
    text = _TIMES.sub("*", _DEGREE.sub(lambda match: " " * len(match[0]), text))
    found, sides = figures(text), []
    run, signs = found[:1], list[str]()
    for last, figure in pairwise(found):
        gap = text[last.end : figure.start]
        if joint := len(gap) < 80 and _OPERATOR.fullmatch(gap):
            sign = re.sub(" (?:out )?of .*", "of" if last.unit == "%" else "/", joint["sign"])
            signs.append(sign.translate(str.maketrans("\u00f7\u2212\u2013", "/--", " ")))
            run.append(figure)
        else:
            sides.append(Side(run, signs))
            run, signs = [figure], []
    return text, [s for s in (*sides, Side(run, signs)) if 0 < len(s.figures) <= _MAX_OPERANDS]


@dataclass(frozen=True)
class Spelling:
    """A side, and a figure before or after it that may be its result."""

    text: str
    side: Side
    stated: Figure

    @property
    def follows(self) -> bool:
        return self.stated.start > self.side.figures[0].start

    @property
    def span(self) -> tuple[int, int]:
        stated, operands = self.stated, self.side.figures
        return min(operands[0].start, stated.start), max(operands[-1].end, stated.end)

    @cached_property
    def gap(self) -> str:
        stated, operands = self.stated, self.side.figures
        if self.follows:
            return self.text[operands[-1].end : stated.start] + "\u2248" * (
                stated.text[0] == "\u2248"
            )
        return self.text[stated.end : operands[0].start]

    @cached_property
    def lead(self) -> str:
        return " ".join(before(self.text, self.span[0]).split()[-4:])

    @cached_property
    def equals(self) -> re.Match[str] | None:
        return _EQUALS.fullmatch(self.gap)

    @cached_property
    def remark(self) -> str | None:
        """The words before the closing bracket. None where the two are not bracketed."""
        opens = _BRACKET.fullmatch(self.gap)
        is_open = opens and (not opens["label"] or "+" in self.side.signs)
        closes = _CLOSES.match(self.text, self.span[1]) if is_open else None
        return closes["noun"] if closes else None

    @property
    def is_tied(self) -> bool:
        """By an equals sign or by brackets, with nothing of the arithmetic left unread."""
        (start, end), text = self.span, self.text
        if not self.equals and self.remark is None:
            return False
        inner = text[start:end] if self.follows and self.equals else ""
        is_argument = inner.count(")") > inner.count("(") and text[start - 1 : start] != "("
        is_cut = GOES_BACK.search(text[max(0, start - 24) : start]) or _GOES_ON.match(text, end)
        return not (is_argument or is_cut)

    @property
    def is_part(self) -> bool:
        stated = self.stated
        is_relative = stated.unit == "%" or (not stated.unit and 0 < stated.value < 1)
        return self.side.is_share and is_relative and not stated.compares

    @property
    def shape(self) -> object:
        """What is the same in those that are spelt alike."""
        units = self.stated.unit, self.side.figures[0].unit
        wording = self.remark, bool(_NO_SHARE.search(self.lead)), words.trends(self.lead)
        return bool(self.equals), self.follows, frozenset(self.side.signs), units, wording

    def is_sure(self, result: Estimate) -> bool:
        """Whether the two can only be meant as equal."""
        stated, signs = self.stated, {*self.side.signs}
        if self.equals:  # but not "rank 0 = 2 + 3"
            is_result = self.follows or self.is_part or (stated.digits > 2 and "/" not in signs)
            return is_result and self.equals["noun"].count(" ") < 3 and self._is_arithmetic(result)
        if not signs:  # "accuracy 0.648 (64.8%)"
            is_alike = stated.digits == self.side.figures[0].digits > 2 and result.is_near
            is_bare = self.gap == " (" and not (self.remark or stated.sign)
            return is_alike and is_bare and dimension(self.lead) == "score"
        if signs <= {"+", "*"}:  # "9,125 (73 * 125)". Settings are round, and have factors beside.
            is_bare = not self.remark or signs == {"+"} or len(self.side.figures) > 2
            names = f"{self.text[self.side.figures[0].start : self.span[1]]} {self.remark}"
            is_split = signs == {"+"} and words.are_parts(names, self.gap)
            is_split = is_split and self.text.startswith(f"{self.remark})", self.span[1])
            is_result = is_bare and result.is_near and not self.follows
            is_result = is_result and (is_split or not stated.is_round)
            return is_result and self._is_arithmetic(result)
        return self.is_part and self._is_share()

    def _is_share(self) -> bool:
        """Not so "3/8 ranks (100% utilisation)", or "accuracy 45% (3/5 seeds)"."""
        part, whole = self.side.figures
        is_of = " of " in self.text[part.end : whole.start]
        is_of = is_of or (dimension(part.unit) == "memory" and not re.search(r"/|\d", self.lead))
        if not (is_of or (part.is_count and not part.noun)) or _NO_SHARE.search(self.lead):
            return False
        if self.stated.unit != "%" and (self.follows or dimension(self.lead) != "score"):
            return False
        if self.follows:
            return not self.remark and not (part.unit and words.trends(self.lead))
        is_outcome = not self.remark or _OUTCOME.search(self.remark)
        return bool(is_outcome and not self.gap.strip(" ([") and not words.trends(self.lead))

    def _is_arithmetic(self, result: Estimate) -> bool:
        """Whether the signs are no list or dash, and the units not loosely used."""
        stated, operands, signs = self.stated, self.side.figures, "".join(self.side.signs)
        units = {each.unit for each in operands} - {""}
        is_relative = stated.unit in ("%", "x") and "/" in signs and len(units) < 2
        # The unit may be given once, where the operands are no counts.
        is_bytes = dimension(stated.unit) == "memory" and len(operands) > 2
        is_implied = not units and size(stated.unit) and (is_bytes or not operands[0].is_count)
        is_alike = all(conversion(each, stated.unit) for each in units)
        has_nouns = any(each.noun for each in operands[:-1])
        obstacles = (
            not signs
            or not (is_relative or is_implied or (is_alike and bool(units) == bool(stated.unit))),
            "/" in signs and "(" not in signs and (signs.count("/") > 1 or {"+", "-"} & {*signs}),
            self.side.is_share and not is_relative and stated.value >= 1,
            has_nouns and ("-" in signs or (signs == "/" and operands[0].is_count)),
            "%" in units and not all(each.unit == "%" for each in operands),
            "/" not in signs
            and "-" not in signs
            and units <= {stated.unit}
            and not is_implied
            and 1 <= stated.value <= min(f.value for f in operands),
        )
        return not any(obstacles)
