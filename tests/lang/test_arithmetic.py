import pytest

from reviewbot.lang.arithmetic import Expression, ExpressionError

NAMES = {"n": 6, "data": {"loss": {"10": 0.5}}, "steps": [1, 2, 3]}
FUNCTIONS = {"scaled": lambda x, by=1: x * by, "len": len}


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("n * 2 - 7 // 2 + n % 4 + 2 ** 3 / 4", 13.0),
        ("data['loss']['10'] < 0.6", True),
        ("1 < n <= 6 != 7", True),
        ("1 < n < 3 < missing", False),
        ("'10' in data['loss'] and n not in (1, 2)", True),
        ("0 or n or missing", 6),
        ("missing if n is None else -steps[-1]", -3),
        ("scaled(len(steps[1:]), by=n)", 12),
    ],
)
def test_value(text, value):
    assert Expression(text).evaluate(NAMES, FUNCTIONS) == value


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ("n.real", "Attribute"),
        ("[x for x in steps]", "ListComp"),
        ("(lambda: 1)()", "plain name"),
        ("len(*steps)", "Starred"),
        ("scaled(**data)", "keyword"),
        ("1 << n", "LShift"),
        ("n +", "not an expression"),
        ("-" * 60 + "1", "nests"),
        ("1+" * 3000 + "1", "longer"),
        ("9 ** 9 ** 9", "too large"),
        ("2.0 ** 9999", "too large"),
        ("(-1) ** 0.5", "real"),
        ("'a' * n", "needs numbers"),
        ("n % 0", "zero"),
        ("data['gone']", "no key 'gone'"),
        ("missing", "not defined"),
        ("abs(n)", "not defined"),
        ("n < 'a'", "not supported"),
    ],
    ids=lambda text: text[:20],
)
def test_refusal(text, problem):
    with pytest.raises(ExpressionError, match=problem):
        Expression(text).evaluate(NAMES, FUNCTIONS)


def test_it_lists_variables_apart_from_functions():
    expression = Expression("max(a, b[c])")
    assert (expression.names, expression.functions) == ({"a", "b", "c"}, {"max"})
