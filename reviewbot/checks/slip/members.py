"""An enum's member that is compared with a string, which it never equals."""

import ast
import re
from collections.abc import Iterator, Set

from reviewbot.checks.slip.declarations import declaration_of, is_plain_enum
from reviewbot.checks.slip.slip import Slip, shown
from reviewbot.impact.places import Clue
from reviewbot.lang.layout import is_test_code
from reviewbot.lang.python.instances import class_named
from reviewbot.lang.python.module import called_name
from reviewbot.lang.python.resolver import Resolver, Source, Value
from reviewbot.lang.python.sources import find_word


def slips(resolver: Resolver, source: Source, words: Set[str]) -> Iterator[Slip]:
    module = source.module
    for comparison in module.nodes(ast.Compare):
        match comparison:
            case ast.Compare(
                subject,
                [ast.Eq() | ast.NotEq()],
                [ast.Attribute(ast.Name(name) as holder) as member],
            ) if name in words and name[0].isupper():
                enum = class_named(resolver, source, holder)
                if (
                    enum
                    and is_plain_enum(resolver, enum)
                    and _is_text(resolver, source, subject, enum)
                ):
                    yield Slip(
                        "enum-member",
                        member,
                        f"{shown(module, subject)} is a string, so it never equals "
                        f"{shown(module, member)}.",
                        "A member equals only itself.",
                        "Compare with the member's `.value`, or convert the string.",
                        elsewhere=Clue(
                            f"`{name}` does not derive from `str`.", enum.path, enum.line
                        ),
                    )


def _is_text(resolver: Resolver, source: Source, node: ast.expr, enum: Value) -> bool:
    if isinstance(node, ast.Call) and called_name(node) in ("lower", "upper", "strip", "getenv"):
        return True
    found = declaration_of(resolver, source, node)
    if not (found and found.is_text):
        return False
    # A field is often declared as the user writes it, and then replaced by the member.
    converts = re.compile(rf"""(\.{found.name}|["']{found.name}["']\]) = [^"']""")
    paths = {found.path, *find_word(resolver.tree.snapshot, enum.name).paths}
    texts = (resolver.tree.text(path) for path in paths if not is_test_code(path))
    return not any(enum.name in text and converts.search(text) for text in texts)
