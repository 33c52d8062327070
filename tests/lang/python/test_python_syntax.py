import ast

import pytest

from reviewbot.errors import Unreadable
from reviewbot.lang.python.module import Module
from reviewbot.lang.python.syntax import parse, type_parameters


@pytest.mark.parametrize(
    ("source", "names"),
    [
        ("type Pair[T: bound = default, *Ts] = value", "Pair bound default value"),
        ("@wrap\nasync def f[\n    T,  # why\n\n](x: hint): return result", "wrap hint result"),
        ("class A[T](base):\n    def f[**P](self): inner", "base inner"),
        (
            'é = f"é{row["key"]!r:>{width}} {f"{deep["k"]}"}" "tail"; after',
            "é row width deep after",
        ),
        ('f"{\n    value  # why\n}".attribute(argument)', "value argument"),
        ('(f"{row["k"]}").upper(argument)', "row argument"),
        ('f"{"\\n".join(rows)}"', "rows"),
        ('page = t"hello {user}"', "page user"),
        ("try: body\nexcept First, Second: handler", "body First Second handler"),
    ],
)
def test_newer_syntax_keeps_every_name_at_its_true_position(source, names):
    module = Module(source, parse("a.py", source))
    found = module.nodes(ast.Name)
    assert {node.id for node in found} == set(names.split())
    # A lowered `type` statement has its name where the keyword was.
    assert all(module.segment(node) == node.id for node in found if node.id != "Pair")


def test_type_parameters_are_kept():
    [function] = parse("a.py", "def f[T, *Ts, **P](): ...").body
    assert [each.name for each in type_parameters(function)] == ["T", "Ts", "P"]


@pytest.mark.parametrize(
    "source",
    [
        "x = 1\ndef f(:\n",
        "print 'old'",
        "x = " + "(" * 5000,
        "x = " + "-" * 100_000 + "1",
        "type X = 1\nx = " + "not " * 20_000 + "1",
    ],
    ids=["syntax", "python-2", "brackets", "operators", "newer-and-deep"],
)
def test_what_no_version_can_parse_is_unreadable(source):
    with pytest.raises(Unreadable):
        parse("a.py", source)
