"""The checks that a change writes, and the files that set what they read."""

import ast
import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence

from reviewbot.lang.data.recipes import SCRIPT_SUFFIXES, YAML_SUFFIXES
from reviewbot.lang.python.bindings import module_bindings
from reviewbot.lang.python.module import Function, Module, read_module, string_value
from reviewbot.lang.shell.text import Site
from reviewbot.repo.change import FileChange
from reviewbot.repo.search import search
from reviewbot.rule import Context, InTurns, Round, Turn

_READS_CONFIG = re.compile(r"(?i)cfg|conf|args|opts")
_VALIDATES = re.compile(r"(?i)valid|check|verify|post_init")
_COMMON = 40  # files that set a key; one that is so common says little about a check


def keys_of_new_checks(
    context: Context, files: Sequence[FileChange]
) -> InTurns[dict[Site, list[set[str]]]]:
    """By their function, and for each of them, the names that it may read from a config."""
    found: dict[Site, list[set[str]]] = defaultdict(list)
    for file in files:
        yield Turn(Round.EDITS, file.path)
        with context.reading():
            module, written = read_module(context.head, file.path), context.change.added_lines(file)
            before = "".join(context.base.text(file.old_file).split()) if file.old_file else ""
            constants = {
                name: module.segment(binding.statement)
                for name, (*_, binding) in module_bindings(module).items()
                if name.isupper()
            }
            for function, tests in _checks(module):
                edited = [module.segment(each) for each in tests if written & lines_of(each)]
                listed = re.findall(r" in (\w+)", module.segment(tests[0]))
                edited += (constants[name] for name in listed if name in constants)
                is_new = any("".join(text.split()) not in before for text in edited)
                if is_new and (keys := _keys(module, function, tests)):
                    found[Site(file.path, function.lineno)].append(keys)
    return found


def setters(context: Context, checks: Collection[set[str]]) -> list[list[str]]:
    """In groups of files that give a check's keys the same values, the smallest group first."""
    head, names = context.head, {name for keys in checks for name in keys}
    flags = {f"--{name.replace('_', '-')}": name for name in names}
    kinds = [f"*{suffix}" for suffix in (*YAML_SUFFIXES, *SCRIPT_SUFFIXES)]
    hits = search(head, [*names, *flags], [*kinds, ":!.git*"]).by_term
    in_python = search(head, flags, ["*.py"]).by_term if hits.keys() & flags else {}
    lines: dict[str, dict[str, list[int]]] = defaultdict(dict)
    for term, files in (*hits.items(), *in_python.items()):
        lines[flags.get(term, term)] |= files
    groups: dict[tuple[str, ...], list[str]] = defaultdict(list)
    for keys in checks:
        spelled = sorted(keys & lines.keys(), key=lambda name: (len(lines[name]), name))
        telling = [name for name in spelled if len(lines[name]) <= _COMMON] or spelled[:1]
        for path in sorted({path for name in telling for path in lines[name]}):
            with context.reading():
                text = head.lines(path)
                said = (text[at - 1] for name in telling for at in lines[name].get(path, ()))
                values = {line.partition(" #")[0].strip(" \t\\\"',") for line in said}
                if values := {each for each in values if each and each[0] != "#"}:
                    groups[tuple(sorted(values))].append(path)
    return sorted(groups.values(), key=len)


def lines_of(node: ast.expr) -> set[int]:
    return set(range(node.lineno, (node.end_lineno or node.lineno) + 1))


def _checks(module: Module) -> Iterator[tuple[Function, list[ast.expr]]]:
    """Each with its own test, and then those of the branches around it."""
    for node in (*module.nodes(ast.Assert), *module.nodes(ast.Raise), *module.nodes(ast.Expr)):
        if isinstance(node, ast.Expr) and "parser.error(" not in module.lines[node.lineno - 1]:
            continue
        around = [
            each.test
            for each in (node, *module.ancestors(node))
            if isinstance(each, ast.If | ast.Assert)
        ]
        if around and (function := module.enclosing_function(node)):
            yield function, around


def _keys(module: Module, function: Function, tests: Sequence[ast.expr]) -> set[str]:
    """Through the variables of its function."""
    assigned = {
        target.id: node.value
        for node in module.nodes(ast.Assign)
        if function.lineno < node.lineno <= tests[0].lineno
        for target in node.targets
        if isinstance(target, ast.Name)
    }
    names: set[str] = set()
    pending, is_config = list(tests), bool(_VALIDATES.search(function.name))
    for expression in pending:  # which grows
        parts = list(ast.walk(expression))
        # Only the last name of `a.b["c"]` tells one recipe from another.
        outer = {getattr(each, field, None) for each in parts for field in ("value", "func")}
        for node in parts:
            match node:
                case ast.Name(name):
                    pending += [assigned.pop(name)] if name in assigned else []
                    names.update([name] if _VALIDATES.search(function.name) and "_" in name else [])
                case ast.Attribute(_, name) if node not in outer:
                    names.add(name)
                case ast.Subscript(_, key) | ast.Call(ast.Attribute(_, "get"), [key, *_]) if (
                    node not in outer
                ):
                    names.update(filter(None, [string_value(key)]))
                case ast.Call(ast.Name("getattr"), [_, key, *_]) | ast.Compare(
                    key, [ast.In() | ast.NotIn()]
                ):
                    names.update(filter(None, [string_value(key)]))
        is_config |= bool(_READS_CONFIG.search(module.segment(expression)))
    return {name for name in names if name.isidentifier()} if is_config else set()
