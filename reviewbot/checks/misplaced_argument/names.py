"""What the names of values say about the places that they belong in."""

import ast
from collections.abc import Collection, Sequence
from functools import lru_cache
from itertools import combinations
from typing import NamedTuple

from reviewbot.lang.python.mentions import words_of

_SAME, _RELATED, _UNRELATED = 2, 1, 0
_SHORTEST = 3  # `x`, `y` and `lo` say too little, as do `path1` and `path2`
_MAX_PLACES = 100  # since each is compared with each


class Mismatch(NamedTuple):
    at: int
    home: int  # the place that its name asks for
    is_swap: bool


def name_of(node: ast.expr) -> str:
    """Empty where it has none."""
    match node:
        case ast.Name(name) | ast.Attribute(attr=name):
            return name.strip("_")
        case ast.Subscript(slice=ast.Constant(str(name))):
            return name
        case ast.Call(ast.Attribute(attr="get"), [ast.Constant(str(name)), *_]):
            return name
        case ast.Call(ast.Attribute(value, "contiguous" | "detach" | "clone" | "to")):
            return name_of(value)
    return ""


@lru_cache(maxsize=4096)
def likeness(name: str, other: str) -> int:
    """`tp_group` is related to `group`, and `pre_trained` to `hf_pretrained`."""
    plain, other_plain = _plain(name), _plain(other)
    if not (plain and other_plain):
        return _UNRELATED
    if plain == other_plain:
        return _SAME
    words, others = ({word.removesuffix("s") for word in words_of(e)} for e in (name, other))
    is_part = words <= others or others <= words or plain in others or other_plain in words
    return _RELATED if is_part else _UNRELATED


def _plain(name: str) -> str:
    return name.replace("_", "").lower()


def mismatch(
    names: Sequence[str], places: Sequence[str], optional: Collection[str] = ()
) -> Mismatch | None:
    """The first value that is in the wrong place."""

    def fit(at: int, place: int) -> int:
        is_inside = 0 <= at < len(names) and 0 <= place < len(places)
        return likeness(names[at], places[place]) if is_inside else _UNRELATED

    places = places[:_MAX_PLACES]
    filled = range(min(len(names), len(places)))
    strays = [at for at in filled if _says_enough(names[at]) and fit(at, at) < _SAME]
    for one, other in combinations((at for at in strays if _says_enough(places[at])), 2):
        if fit(one, other) > fit(one, one) and fit(other, one) > fit(other, other):
            return Mismatch(one, other, is_swap=True)
    for at in (each for each in strays if places[each] and not fit(each, each)):
        for home in (h for h in range(len(places)) if fit(at, h) == _SAME and not fit(h, h)):
            # One name may be there by chance. So a second must be off by as much, or else its
            # own place is left empty, and the call was in step until here or need not go on.
            is_joined = any(fit(e, e + home - at) > fit(e, e) for e in strays if e != at)
            is_early = home >= len(names) and (places[at] in optional or fit(at - 1, at - 1))
            if is_joined or is_early:
                return Mismatch(at, home, is_swap=False)
    return None


def _says_enough(name: str) -> bool:
    return len(name) >= _SHORTEST and not name[-1].isdigit()
