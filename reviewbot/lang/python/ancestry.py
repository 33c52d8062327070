"""A class's ancestors, as far as the repository holds them."""

import ast
from dataclasses import dataclass, field

from reviewbot.repo.snapshot import Snapshot


@dataclass
class Ancestry:
    classes: list[ast.ClassDef] = field(default_factory=list)  # the class itself comes first
    foreign: set[str] = field(default_factory=set)  # dotted names of bases defined elsewhere


def ancestry(snapshot: Snapshot, path: str, node: ast.ClassDef) -> Ancestry:
    # Imported late, since a rule that is always loaded uses this, and seldom.
    from reviewbot.lang.python.classes import class_value, linearize
    from reviewbot.lang.python.resolver import resolver_of

    result = Ancestry()
    for each in linearize(resolver_of(snapshot), class_value(path, node)):
        if isinstance(each, str):
            result.foreign.add(each)
        elif isinstance(each.node, ast.ClassDef):
            result.classes.append(each.node)
    return result
