"""Binding is held to the interpreter's own."""

import ast

from hypothesis import given
from hypothesis import strategies as st

from reviewbot.lang.python.calls import Parameters, bind

HEADERS = ["", "a", "a, b=1", "a, /, b", "a, *, b", "a, *r, c=1", "a=1, /, **k", "*r, b, **k"]


@given(st.sampled_from(HEADERS), st.integers(0, 3), st.sets(st.sampled_from("abcd")))
def test_a_call_binds_exactly_when_python_accepts_it(header, count, keywords):
    function = f"def f({header}): pass"
    text = f"f({', '.join(['0'] * count + [f'{name}=0' for name in sorted(keywords)])})"
    parameters = Parameters.of(ast.parse(function).body[0], is_bound=False)
    bound = bind(parameters, ast.parse(text).body[0].value)
    surplus = bound.surplus and not parameters.takes_more
    unknown = bound.unknown and not parameters.takes_any
    try:
        exec(f"{function}\n{text}", {})
    except TypeError:
        assert surplus or unknown or bound.twice or bound.missing
    else:
        assert not (surplus or unknown or bound.twice or bound.missing)


def test_stars_may_give_what_seems_to_be_missing():
    parameters = Parameters.of(ast.parse("def f(self, a, /, b, *, c): 0").body[0], is_bound=True)
    calls = [ast.parse(text).body[0].value for text in ("f(*x)", "f(**x)", "f(*x, **y)")]
    assert [bind(parameters, call).missing for call in calls] == [["c"], ["a"], []]
