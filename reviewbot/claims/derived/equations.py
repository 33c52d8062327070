"""Written arithmetic, and the figure beside it: `4 * 125 = 500`, `0.875 (7/8)`, `2 h (120 min)`."""

import ast
import operator
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from reviewbot.claims.derived import words
from reviewbot.claims.derived.clauses import Clause, before
from reviewbot.claims.derived.pairs import Paragraph
from reviewbot.claims.derived.parts import Reading
from reviewbot.claims.derived.spellings import GOES_BACK, NOUN, Side, Spelling, find_sides
from reviewbot.claims.estimates import RATIO, SHARE, Estimate, Form, estimate
from reviewbot.claims.figures import Figure
from reviewbot.claims.units import conversion, dimension, size

_OPERATIONS: dict[type, Callable[[float, float], float]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
}
_OF = "of", "of the", "out of", "out of the"
_THEN = re.compile(rf"{NOUN}, (?:only |just )?")


@dataclass(frozen=True)
class Equation:
    paragraph: Paragraph
    result: Estimate
    shape: object  # what those of a description share that are spelt alike
    is_tied: bool  # by an equals sign or by brackets
    is_sure: bool  # and nothing else can be meant


def _equations(paragraph: Paragraph) -> Iterator[Equation]:
    text, sides = find_sides(paragraph.text)
    found = paragraph.figures
    for three in zip(found, found[1:], found[2:], strict=False):
        yield from _quotient(paragraph, *three)
    for at, side in enumerate(sides):
        beside = [*sides[at + 1 : at + 2], *(sides[max(0, at - 1) : at] if side.signs else ())]
        lone = (each.figures[0] for each in beside if not each.signs)
        if "of" in side.signs:
            yield from _share_of(paragraph, sides[at - 1].figures[-1], side) if at else ()
            continue
        read = [e for stated in lone if (e := _equation(paragraph, text, side, stated))]
        yield from sorted(read, key=lambda e: (not e.result.holds, not e.is_sure))[:1]


def read_equations(texts: Sequence[Paragraph]) -> Iterator[Reading]:
    """Those that are spelt alike show whether the spelling means an equation."""
    found = [equation for each in texts for equation in _equations(each)]
    tally = Counter((each.shape, each.result.holds) for each in found if each.is_tied)
    true = {(id(each.paragraph), each.result.stated.start) for each in found if each.result.holds}
    for each in found:
        holding, missing = tally[each.shape, True], tally[each.shape, False]
        result, stated = each.result, each.result.stated
        is_usual = each.is_tied and holding >= 2 * missing
        is_settled = is_usual or (each.is_sure and missing <= max(1, holding))
        is_near = each.is_tied and missing < 3 and result.is_near and len(result.operands) > 1
        is_true = (id(each.paragraph), stated.start) in true
        if result.holds or (not is_true and (each.is_sure or is_usual or is_near)):
            doubt = _excuse(result) if is_settled else "The figure may be about something else."
            yield each.paragraph, result, doubt


def _equation(paragraph: Paragraph, text: str, side: Side, stated: Figure) -> Equation | None:
    spelling = Spelling(text, side, stated)
    gap = spelling.gap
    if len(gap) > 40 or ". " in gap or not (side.signs or spelling.is_tied):
        return None
    results = sorted(_results(side, stated), key=lambda e: (not e.fits, not e.holds, not e.is_near))
    if not results or Clause(text, 0, stated).is_loose:
        return None
    result, is_part = results[0], spelling.is_part
    is_tied = spelling.is_tied and (is_part or not side.is_share)
    is_telling = result.fits and result.width < abs(result.value) / (4 if is_part else 10)
    if not (is_telling or is_tied):
        return None
    shape = spelling.shape, paragraph.column
    return Equation(paragraph, result, shape, is_tied, is_tied and spelling.is_sure(result))


def _share_of(paragraph: Paragraph, part: Figure, side: Side) -> Iterator[Equation]:
    """As in "149 s (27% of the 553 s run)"."""
    stated, whole, text = side.figures[0], side.figures[-1], paragraph.text
    joint = re.fullmatch(rf"{NOUN}(?: \(|, (?:or )?)", text[part.end : stated.start][:60])
    is_alike = part.unit == whole.unit != "%" and 0 < part.value < whole.value and not part.sign
    result = estimate(stated, SHARE, [part, whole])
    if joint and is_alike and result and len(side.figures) == 2 and not stated.sign:
        is_tied = not GOES_BACK.search(text[max(0, part.start - 9) : part.start])
        is_one_kind = part.unit or part.noun == whole.noun or part.step == whole.step < 1
        is_sure = bool(is_tied and is_one_kind and "(" in joint[0] and not words.trends(joint[0]))
        yield Equation(paragraph, result, ("of", is_sure), is_tied, is_sure)


def _quotient(text: Paragraph, first: Figure, second: Figure, stated: Figure) -> Iterator[Equation]:
    """As in "900 prompts in 60 s (15 prompts/s)" and "Of 240, 18 (7.5%)"."""
    lead = before(text.text, first.start).strip().lower()
    gap, joint = text.text[first.end : second.start], text.text[second.end : stated.start]
    if first.unit or first.sign or stated.sign or len(gap + joint) > 80:
        return
    is_bare = joint == " (" and text.text.startswith(")", stated.end + len(stated.noun))
    what, _, per = stated.noun.partition("/")
    if gap == f"{first.noun} in " and size(per) and second.unit and conversion(per, second.unit):
        form = RATIO._replace(scale=(conversion(per, second.unit) or [1])[0], is_counted=False)
        result = estimate(stated, form, [first, second])
        is_sure = is_bare and what == first.noun and not re.search(r"\d", lead)
    elif lead in _OF and stated.unit == "%" and second.is_count and _THEN.fullmatch(gap):
        result = estimate(stated, SHARE, [second, first]) if second.value <= first.value else None
        is_sure = is_bare and ("the" not in lead or first is text.figures[0])  # or of a wider whole
    else:
        return
    if result and (is_sure or (result.fits and re.fullmatch(rf"{NOUN}(?: \(|, )", joint))):
        yield Equation(text, result, result.form.kind, is_sure, is_sure)


def _results(side: Side, stated: Figure) -> Iterator[Estimate]:
    """In each unit that may be meant, the likeliest first."""
    working = "{}" + "".join(re.sub(r"([-+*/])", r" \1 ", sign) + "{}" for sign in side.signs)
    depths = [working[:at].count("(") - working[:at].count(")") for at in range(len(working) + 1)]
    working = "(" * -min(depths) + working + ")" * (depths[-1] - min(depths))
    tree = ast.parse(working.format(*range(len(side.figures))), mode="eval").body
    units = {each.unit for each in side.figures} - {""}
    kind = "share" if side.is_share else "calculation" if side.signs else "conversion"
    form = Form(kind, working, lambda values: _value(tree, values))
    is_relative = stated.unit in ("%", "pp") and not units & {"%", "pp"}
    is_fraction = not units and 0 < side.figures[0].value < 1
    other = "".join(units - {stated.unit})
    is_converted = other and size(stated.unit) and conversion(other, stated.unit)
    possible = [
        (form._replace(scale=100), is_relative and (side.signs or is_fraction)),
        (form, side.signs or is_converted),
        (form._replace(scale=0.01), side.signs and "%" in units),
        (form._replace(scale=100), side.signs and stated.unit == "%"),
        (form._replace(unit="bytes"), side.signs and dimension(stated.unit) == "memory"),
    ]
    yield from filter(None, (estimate(stated, each, side.figures) for each, may in possible if may))


def _value(node: ast.expr, values: Sequence[float]) -> float:
    if isinstance(node, ast.BinOp):
        return _OPERATIONS[type(node.op)](_value(node.left, values), _value(node.right, values))
    return values[int(ast.literal_eval(node))]


def _excuse(result: Estimate) -> str | None:
    stated, value, scale = result.stated, result.value, result.form.scale
    is_share = result.form.kind == "share"
    others = {"with the other sign": -value}
    if stated.unit == "%" or is_share:
        others["as the rest, or as a change"] = abs(value - scale)
    if is_share:
        others["as a share of both together"] = scale * value / (scale + value)
    for how, other in others.items():
        if abs(other - stated.number) <= (stated.unit_step + result.high - result.low) / 2:
            return f"It fits {how}."
    if not is_share and result.has_hidden_factor:
        return "A factor may be left unsaid."
    is_rough = not all(each.is_count for each in result.operands) or not stated.text[-1].isdigit()
    if is_rough and not is_share and result.miss < abs(stated.number) / 12:
        return "Its units or operands may be rounded."
    return None
