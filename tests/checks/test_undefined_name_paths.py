"""Names that the file binds, but not on every way to their use."""

import textwrap

from tests.support import said

RULE = "undefined-name"
CHECKING = "from typing import TYPE_CHECKING\nif TYPE_CHECKING:\n    from lib import x\n"
GUARDED = "try:\n    from lib import x\n    HAVE = True\nexcept ImportError:\n    HAVE = False\n"
PARSES = "try:\n x = parse(a)\n g(x)\nexcept Exception:\n g()\nreturn x"


def function(body, top=""):
    return f"import sys\n{top}\ndef f(a, b, g):\n{textwrap.indent(body, '    ')}\n"


LOUD = {
    "option": (function("if a.tis:\n x = 1\ng(x)"), "warning"),
    "arm": (function("if a:\n x = 1\nelif b:\n g()\nelse:\n x = 2\ng(x)"), "warning"),
    "nested": (function("if a:\n if b:\n  x = 1\nelse:\n x = 2\ng(x)"), "warning"),
    "handler": (function("try:\n x = g()\nexcept OSError:\n g()\nreturn x"), "warning"),
    "parsed": (function(PARSES, top="def parse(a): return a[1:]"), "note"),
    "checked": (function(PARSES, top="def parse(a): assert a"), "warning"),
    "reachable": (function("if a:\n raise OSError\nreturn x"), "blocker"),
    "message": (function("assert a, f'{x}'\nx = 1"), "note"),
    "other_message": (function("if a:\n x = 1\nelse:\n assert b, x"), "note"),
    "after_message": (function("if a:\n x = 1\nelse:\n assert b, x\n g(x)"), "blocker"),
    "only_handler": (function("try:\n g()\nexcept OSError:\n x = 1\nreturn x"), "warning"),
    "case": (function("match a:\n case 1:\n  x = 1\n case _:\n  g()\ng(x)"), "warning"),
    "deleted": (function("if a:\n x = 1\ndel x"), "warning"),
    "round": (function("for i in a:\n if i:\n  x = 1\n elif b:\n  g()\n g(x)"), "warning"),
    "late": (function("for i in range(a):\n if i < b:\n  g()\n else:\n  x = 1\n g(x)"), "warning"),
    "periodic": (function("for i in range(a):\n if (i + 1) % b == 0:\n  x = 1\n g(x)"), "warning"),
    "opposite": (function("if a:\n x = 1\nif not a:\n g(x)"), "warning"),
    "two_options": (function("if a.save:\n x = 1\nif b.log:\n g(x)"), "note"),
    "other_arm": (function("if a:\n x = 1\nelse:\n g(x)"), "blocker"),
    "in_handler": (function("try:\n x = g()\nexcept OSError:\n g(x)"), "blocker"),
    "sum": (function("for i in a:\n x += i"), "blocker"),
    "counter": (function("x += 1", top="x = 0"), "blocker"),
    "reimport": (function("if a:\n import x.y\nx.z()", top="import x"), "blocker"),
    "flag": (function("try:\n g()\nexcept OSError:\n X = 0\ng(a or X)", top="X = 1"), "warning"),
    "called": (CHECKING + "def f():\n    return x()", "blocker"),
    "annotation": (CHECKING + "def f(a: x): ...", "blocker"),
    "field": (CHECKING + "class A:\n    a: x", "blocker"),
    "base": (GUARDED + "class A(x): ...", "warning"),
    "tested": (GUARDED + "def f():\n    return x is not None", "warning"),
}
QUIET = {
    "after_raise": function("if a:\n raise NotImplementedError\n return x"),
    "refused_option": function("assert a.local\nif not a.local:\n g(x)"),
    "first_rounds": function(
        "for i, _ in enumerate(a):\n if i < b:\n  x = 1\n else:\n  g()\n g(x)"
    ),
    "same_test": function("if a.on:\n x = 1\ng()\nif b and a.on:\n g(x)"),
    "chain": function("if a == 1:\n x = 1\nelif a == 2:\n x = 2\ng(x)"),
    "two_ifs": function("if a:\n x = 1\nif b:\n x = 2\ng(x)"),
    "exits": function("if a:\n x = 1\nelse:\n sys.exit(1)\ng(x)"),
    "usage": function("try:\n x = g()\nexcept OSError:\n g(a.parser).error('no')\ng(x)"),
    "computed_gate": function("if a:\n x = 1\ny = g()\nif y:\n g(x)"),
    "sentinel": function(
        "y = None\nif a:\n x = 1\nelse:\n y = g()\nif y is None and not a:\n g(x)"
    ),
    "enum": function("if a == 'p':\n x = 1\nif g(a) and a == b.Mode.p:\n g(x)"),
    "after_loop": function("for x in a:\n g()\ng(x)"),
    "from_the_first": function("for i in range(a):\n if i % b == 0:\n  x = 1\n g(x)"),
    "from_one": function("for i in range(1, a):\n if i > 0:\n  x = 1\n g(x)"),
    "carried": function("for i in a:\n if i.starts:\n  x = i\n g(x)"),
    "refined": function("for i in a:\n if i != b:\n  b = x = i\n  x = g(x)\n g(x)"),
    "previous": function("for i in a:\n if i > 0:\n  g(x)\n x = i"),
    "retried": function(
        "try:\n import x\nexcept OSError:\n g()\ntry:\n import y\n g(x)\nexcept OSError:\n g()"
    ),
    "fallback": function("try:\n x = g()\nexcept OSError:\n g()\nif b:\n x = 1\ng(x)"),
    "raised_later": function("try:\n x = g()\n x.check()\nexcept OSError:\n g(x)"),
    "closure": function("if a:\n x = 1\nreturn lambda: x"),
    "nonlocal": function("def h():\n nonlocal x\n x = 1\nif a:\n x = 2\nh()\ng(x)"),
    "namesake": function("if a:\n x = 1\ng([x for x in b])"),
    "asked": function("if a:\n x = 1\ng(x if 'x' in locals() else 0)"),
    "expected": function("if a:\n x = 1\ntry:\n g(x)\nexcept UnboundLocalError:\n g()"),
    "allowed": function("if a:\n x = 1\ng(x)  # pylint: disable=possibly-used-before-assignment"),
    "quoted": CHECKING + "def f(a: 'x'):\n    b: x = a",
    "deferred": "from __future__ import annotations\n" + CHECKING + "def f(a: x): ...",
    "imported_again": CHECKING + "def f():\n    from lib import x\n    return x()",
    "stand_in": CHECKING + "else:\n    x = object\nclass A(x): ...",
    "chosen": CHECKING + "class A(x if TYPE_CHECKING else object): ...",
    "alias": CHECKING + "type Y = list[x]\ndef f[T: x](a: T): ...",
    "lazy/annotation": CHECKING + "def f(a: x): ...",
    "flagged": GUARDED + "if HAVE:\n    class A(x): ...",
    "used_later": GUARDED + "def f():\n    return x()",
    "needed_anyway": "import lib\n" + GUARDED + "class A(x): ...",
    "refused": "try:\n    import x\nexcept ImportError:\n    raise OSError\nclass A(x.B): ...",
}


def test_shapes_and_near_misses(repo):
    base = {"lazy/pyproject.toml": "[project]\nrequires-python = '>=3.14'"}
    head = {f"{name}.py": text for name, (text, _) in LOUD.items()}
    head |= {f"{name}.py": text for name, text in QUIET.items()}
    found = repo.review_change(RULE, base, head)
    assert sorted((each.path[:-3], each.severity) for each in found) == sorted(
        (name, severity) for name, (_, severity) in LOUD.items()
    )


def test_only_what_the_change_did_counts(repo):
    old = function("if a:\n x = 1\ng(x)")
    base = {
        "lost.py": function("x = y = 0\nif a:\n x = y = 1\ng(x)\ng(y)"),
        "edited.py": old,
        "renamed.py": old,
        "left.py": old.replace("x", "z") + "print(1)\n" * 9,
    }
    head = {
        "lost.py": function("if a:\n x = y = 1\ng(x)\ng(y)"),
        "edited.py": old + "    g(x, 2)\n",
        "renamed.py": old.replace("x", "y"),
        "left.py": "print(1)\n" * 9,
        "arrived.py": old.replace("x", "z").replace("def f", "def h") + "print(2)\n" * 9,
    }
    [finding] = repo.review_change(RULE, base, head)
    assert (finding.path, finding.line, finding.origin) == ("lost.py", 6, "made-stale")
    assert "`x` and `y` are not bound in `f` when `a` is false" in said(finding)
