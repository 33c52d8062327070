"""Comparisons with a string that a declaration rules out."""

import ast
import re
from collections.abc import Iterator, Set
from typing import NamedTuple

from reviewbot.checks.slip.declarations import (
    Declaration,
    declaration_of,
    declarations,
    key_of,
    namesakes,
)
from reviewbot.checks.slip.slip import Slip, shown
from reviewbot.impact.places import Clue
from reviewbot.impact.sides import Sides
from reviewbot.lang.layout import is_test_code
from reviewbot.lang.python.arguments import arguments
from reviewbot.lang.python.bindings import bindings_of
from reviewbot.lang.python.mentions import WORD
from reviewbot.lang.python.module import Module, called_name, last_name, string_value
from reviewbot.lang.python.resolver import Resolver, Source
from reviewbot.lang.python.sources import changed_python
from reviewbot.prose import code, listing
from reviewbot.repo.change import Change, FileChange
from reviewbot.repo.search import search
from reviewbot.rule import InTurns, Round, Turn

_SETTINGS = re.compile(r"(?i)args|cfg|conf|opts|options|settings")
_EQUALITIES = ast.Eq | ast.NotEq | ast.In | ast.NotIn


class _Test(NamedTuple):
    subject: ast.expr
    node: ast.expr
    value: str


def narrowed(sides: Sides) -> InTurns[set[str]]:
    """The fields and options that no longer take a string which they took."""
    change, names = sides.context.change, set()
    for file in changed_python(change):
        yield Turn(Round.EDITS, file.path)
        with sides.reading():
            old_path = file.old_file or ""
            if not (old_path.endswith(".py") and (edited := _edited_names(change, file, old_path))):
                continue
            before = list(declarations(sides.base, old_path, edited))
            for new in declarations(sides.head, file.path, edited):
                old = [each.values for each in before if each.name == new.name]
                if new.values is not None and old and not any(v and v <= new.values for v in old):
                    names |= set() if new.values in old else {new.name}
    return names


def _edited_names(change: Change, file: FileChange, old_path: str) -> set[str]:
    """Of the fields and options that lost a line, as far as the text tells."""
    lines, names = change.base.lines(old_path), set()
    for number in change.removed_lines(file):
        line = lines[number - 1]
        if field := re.match(r"    (\w+): ", line):
            names.add(field[1])
        elif "choices" in line or re.fullmatch(r"""\s*(["'][^"']*["'],? ?)+""", line):
            above = "\n".join(lines[max(number - 30, 0) : number])
            heads = re.findall(r"""(\w+): .*Literal\[|["']--([\w-]+)["']""", above)
            names |= {"".join(each).replace("-", "_") for each in heads[-1:]}
    return names


def may_compare(text: str, names: Set[str]) -> bool:
    """Whether it tests one of them, or copies it into a variable. This spares a parse."""
    tested = r"""["'\])]*(?: (?:==|!=|in|not in) |:\n)"""
    return any(re.search(rf"{name}(?:{tested}| = )", text) for name in names)


def slips(
    change: Change, narrowed: Set[str], resolver: Resolver, path: str, words: Set[str]
) -> Iterator[Slip]:
    if is_test_code(path):
        return
    source = Source(path, module := resolver.tree.module(path))
    tests = list(_tests(module))
    for test in tests:
        key = _origin(module, test.subject)
        is_narrowed = key is not None and key[1] in narrowed
        spelled = set(WORD.findall(test.value))
        if not (is_narrowed or (spelled and spelled <= words)) or _is_rejected(module, test):
            continue
        found = declaration_of(resolver, source, test.subject)
        if not found and key and (is_narrowed or _is_new(change, resolver, path, test.value)):
            found = _by_name(resolver, source, test, tests, *key)
        is_ruled_out = found and found.values is not None and test.value not in found.values
        if found and is_ruled_out and not _may_arrive(resolver, source, test, found):
            yield _slip(module, test, found)


def _is_new(change: Change, resolver: Resolver, path: str, value: str) -> bool:
    """A string that the file already had is not worth a search."""
    old_path = change.base_path(path)
    if resolver.tree.snapshot is change.base or old_path is None:
        return True
    return not re.search(f"[\"']{re.escape(value)}[\"']", change.base.text(old_path))


def _tests(module: Module) -> Iterator[_Test]:
    compared = [
        (each.left, each.comparators[0], isinstance(each.ops[0], ast.In | ast.NotIn))
        for each in module.nodes(ast.Compare)
        if len(each.ops) == 1 and isinstance(each.ops[0], _EQUALITIES)
    ]
    for statement in module.nodes(ast.Match):
        patterns = (node for case in statement.cases for node in _alternatives(case.pattern))
        compared += ((statement.subject, each, False) for each in patterns)
    for subject, other, is_many in compared:
        for node in getattr(other, "elts", ()) if is_many else [other]:
            if value := string_value(node):
                yield _Test(subject, node, value)


def _alternatives(pattern: ast.pattern) -> list[ast.expr]:
    patterns = pattern.patterns if isinstance(pattern, ast.MatchOr) else [pattern]
    return [each.value for each in patterns if isinstance(each, ast.MatchValue)]


def _origin(module: Module, subject: ast.expr) -> tuple[ast.expr, str] | None:
    if not isinstance(subject, ast.Name):
        return key_of(subject)
    values = [each.value for each in bindings_of(module, subject, subject.id)]
    return key_of(values[0]) if len(values) == 1 and values[0] else None


def _is_rejected(module: Module, test: _Test) -> bool:
    """Whether the code only turns the value away, as it may an old spelling."""
    comparison = next(
        e for e in module.ancestors(test.node) if isinstance(e, ast.Compare | ast.Match)
    )
    if not isinstance(comparison, ast.Compare):
        return False
    statement = module.enclosing_statement(comparison)
    if isinstance(comparison.ops[0], ast.NotEq | ast.NotIn):
        return isinstance(statement, ast.Assert)
    return isinstance(statement, ast.If) and any(
        isinstance(each, ast.Raise)
        or (isinstance(each, ast.Expr) and called_name(each.value).startswith("warn"))
        for each in statement.body
    )


def _by_name(
    resolver: Resolver, source: Source, test: _Test, tests: list[_Test], holder: ast.expr, name: str
) -> Declaration | None:
    """For settings of an unknown class: the fields or options of that name, taken together."""
    path, module = source
    if not _SETTINGS.search(module.segment(holder)):
        return None
    is_args = last_name(holder) == "args"
    found = [each for each in declarations(resolver, path, {name}) if each.is_option and is_args]
    if not found and "_" in name and "parse_args(" not in module.source:
        found = [
            each
            for each in namesakes(resolver, name)
            if (each.values or each.is_option) and not is_test_code(each.path)
            if not each.is_option or (is_args and _share_options(resolver, module, each))
        ]
    if not found or any(each.values is None for each in found):
        return None
    scope, subject = module.enclosing_function(test.node), module.segment(test.subject)
    beside = {
        each.value
        for each in tests
        if module.segment(each.subject) == subject and module.enclosing_function(each.node) is scope
    }
    values = frozenset().union(*(each.values or () for each in found))
    # A field is the same setting only if the code beside the comparison agrees with it.
    if not (is_args and found[0].is_option) and len(beside & values) < max(len(beside - values), 1):
        return None
    same_test = {e.value for e in tests if module.parent(e.node) is module.parent(test.node)}
    nearest = max(found, key=lambda e: [len(s & (e.values or set())) for s in (same_test, beside)])
    return nearest._replace(values=values) if test.value in values else nearest


def _share_options(resolver: Resolver, module: Module, option: Declaration) -> bool:
    """Whether the file's `args` seem to come from the parser that has the option."""
    read = set(re.findall(r"\bargs\.(\w+)", module.source)) - {option.name}
    declared = {each.dest for each in arguments(resolver.tree.module(option.path))}
    return 3 * len(read & declared) >= len(read)


def _may_arrive(resolver: Resolver, source: Source, test: _Test, found: Declaration) -> bool:
    """Whether other code gives it the string after all, which nothing enforces."""
    if found.enum:  # it is often converted from a string at the start
        scope = source.module.enclosing_function(test.node)
        text = source.module.segment(scope) if scope else source.module.source
        subject = re.escape(source.module.segment(test.subject))
        return bool(re.search(rf"{found.enum.name}[.(\[]|isinstance\({subject}|{subject} = ", text))
    quoted = [f"{mark}{test.value}{mark}" for mark in "\"'"]
    name = rf"\b{found.name}\b[\"'\]]*"
    gives = re.compile(rf"{name}(: [^=]*| )?=(?!=)|{name}[:,] ")
    hits = search(resolver.tree.snapshot, quoted, ["*.py"], words=False)
    return any(
        gives.search(resolver.tree.snapshot.lines(path)[line - 1].partition(" if ")[0])
        for term in quoted
        for path, lines in hits.of(term).items()
        for line in lines
        if not is_test_code(path) and (path, line) != (source.path, test.node.lineno)
    )


def _slip(module: Module, test: _Test, found: Declaration) -> Slip:
    subject, value = shown(module, test.subject), code(test.value)
    if found.enum:
        summary = f"{subject} is a member of `{found.enum.name}`, so it never equals {value}."
        declared = f"`{found.name}` is declared as that enum, which does not derive from `str`."
        fix = f"Compare it with a member of `{found.enum.name}`."
    else:
        where = "`choices`" if found.is_option else "`Literal`"
        summary = f"{subject} is compared with {value}, which is not in its {where}."
        declared = f"`{found.name}` takes only {listing([*map(code, sorted(found.values or ()))])}."
        fix = f"Add {value} to the {where}, or correct the comparison."
    effect = "No value that the declaration allows can match here."
    elsewhere = Clue(declared, found.path, found.line)
    return Slip("ruled-out", test.node, summary, effect, fix, elsewhere=elsewhere, group=summary)
