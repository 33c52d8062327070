"""Follow a program's calls as far as they can concern its parser."""

import ast
import re
from typing import NamedTuple

from reviewbot.lang.commands.parsers import declare
from reviewbot.lang.commands.parsers.model import Parser
from reviewbot.lang.commands.parsers.statements import Statements
from reviewbot.lang.commands.parsers.tyro import tyro_parser
from reviewbot.lang.commands.parsers.values import (
    ARGV,
    UNSURE,
    Arguments,
    Closure,
    Group,
    Imported,
    Instance,
    Namespace,
    Scope,
    either,
    options,
    parts,
    string_method,
)
from reviewbot.lang.python.arguments import arguments
from reviewbot.lang.python.classes import class_value
from reviewbot.lang.python.module import Function, called_name, dotted_name, parameters
from reviewbot.lang.python.resolver import Value
from reviewbot.lang.shell.text import Site
from reviewbot.repo.snapshot import Snapshot

# A call into another file costs a parse, so it must look as if it led to a parser.
_PROMISING = re.compile(r"(?i)(?<![lt])arg|(?<!s)pars|(?<![a-z])(cli|main|options?|flags)(?![a-z])")
_TAKES_A_PARSER = re.compile(r"(?i)parser|group")
_ONLY_LOOKS = re.compile(r"len|print|join|isinstance|info|debug|warning")
_PARSES = re.compile(r"parse_(known_|intermixed_)*args\w*")
_MAX_DEPTH = 16


class Parse(NamedTuple):
    """Of the command line."""

    parser: Parser
    site: Site
    is_lenient: bool
    is_sure: bool


class Walk(Statements):
    def __init__(self, snapshot: Snapshot, path: str) -> None:
        super().__init__(snapshot, path)
        self.parsers: list[Parser] = []
        self.parses: list[Parse] = []
        self.is_done = False  # a strict parse has surely run, so nothing later can add a flag
        self.entered: set[ast.AST] = set()
        self.barren: set[ast.AST] = set()  # the functions that led to nothing
        self.stack: list[ast.AST] = []

    def run(self, function: str | None) -> None:
        scope = self.names.scope_of(self.path)
        scope.names["__name__"] = "__main__" if function is None else self.path
        self.block(scope.module.tree.body, scope)
        main = self.names.found(self.names.get(function, scope)) if function else None
        if isinstance(main, Closure):
            self.function(main, Arguments([], {}))
        # A function that was not seen to run, such as a decorator, may add to a global parser.
        if any(isinstance(each, Group) for value in scope.names.values() for each in parts(value)):
            owners = (
                scope.module.enclosing_function(each.node) for each in arguments(scope.module)
            )
            if any(owner and owner not in self.entered for owner in owners):
                self.escape(tuple(scope.names.values()))

    def run_alone(self, node: Function, owner: ast.ClassDef | None) -> None:
        """As if something called it, with a parser where it seems to take one."""
        scope = self.names.scope_of(self.path)
        function: object = Closure(node, scope)
        if owner:
            cls = class_value(self.path, owner)
            function = self.names.method(cls, node.name, Instance(cls))
        self.is_done = False
        for _ in range(2):  # it may return the function that adds the flags
            function = self.lend_a_parser(function) if isinstance(function, Closure) else None

    def lend_a_parser(self, function: Closure) -> object:
        site = Site(function.scope.path, function.node.lineno)
        group = self.group(Parser(site, is_open=True))
        names = [each.arg for each in parameters(function.node.args)][len(function.bound) :]
        given: dict[str | None, object] = {
            name: group if _TAKES_A_PARSER.search(name) else UNSURE for name in names
        }
        return self.enter(function, Arguments([], given))

    def group(self, parser: Parser) -> Group:
        self.parsers.append(parser)
        self.effects += 1
        return Group(parser, self.doubt)

    def call(self, node: ast.Call, scope: Scope) -> object:
        owner = self.value(node.func.value, scope) if isinstance(node.func, ast.Attribute) else None
        given, name = self.arguments(node, scope), called_name(node)
        if groups := [each for each in options(owner) if isinstance(each, Group)]:
            with self.perhaps(scope, len(groups) > 1):
                return either([self.on_parser(each, given, node, scope) for each in groups])
        if isinstance(owner, str) and name != "join":
            return string_method(owner, name, given.values)
        if isinstance(node.func, ast.Attribute):
            callee = self.attribute(node.func, owner, scope)
        else:
            callee = self.value(node.func, scope)
        every = [each for each in options(callee) if each is not None]
        with self.perhaps(scope, len(every) > 1):
            return either([self.apply(each, given, node, scope) for each in every])

    def arguments(self, node: ast.Call, scope: Scope) -> Arguments:
        keywords = {k.arg: self.value(k.value, scope) for k in node.keywords if k.arg != "help"}
        # A builtin is known only by its name, as in `type=int`.
        keywords |= {k.arg: dotted_name(k.value) for k in node.keywords if k.arg == "type"}
        given = Arguments([], keywords)
        for items in (self.spread(each, scope) for each in node.args):
            given.is_spread |= not isinstance(items, tuple)
            given.positional += items if isinstance(items, tuple) else [UNSURE]
        return given

    def apply(self, callee: object, given: Arguments, node: ast.Call, scope: Scope) -> object:
        name, site = called_name(node), Site(scope.path, node.lineno)
        if callee is UNSURE and name in ("list", "tuple", "set", "sorted", "frozenset"):
            inner = self.names.found(given.positional[0]) if given.positional else ()
            return inner if isinstance(inner, tuple) or inner is ARGV else UNSURE
        if callee is UNSURE and name == "super":
            self.escape(scope.names.get("self"))
        if isinstance(callee, Imported) and str(callee) == "dataclasses.fields" and given.values:
            return UNSURE if self.is_done else declare.fields(self.names, given.values[0])
        if isinstance(callee, Imported) and str(callee) == "tyro.cli" and node.args:
            parser = tyro_parser(self.names, node, next(iter(given.positional), UNSURE), scope)
            self.parse(self.group(parser).parser, ARGV, site, is_lenient=False)
            return UNSURE
        if self.is_worth_following(callee, given, name):
            callee = self.names.found(callee)
            if isinstance(callee, Closure):
                return self.function(callee, given)
            if isinstance(callee, Value):
                return self.construct(callee, given, site)
            if isinstance(callee, Imported) and declare.PARSER_CLASS.fullmatch(str(callee)):
                return self.group(declare.new_parser(self.names, str(callee), given, site))
            if isinstance(callee, Imported):
                self.hand_over(given, site)
        if not _ONLY_LOOKS.fullmatch(name):
            self.escape(given.values)
        return UNSURE

    def is_worth_following(self, callee: object, given: Arguments, name: str) -> bool:
        home = callee.scope.path if isinstance(callee, Closure) else getattr(callee, "path", None)
        if home == self.path or self.is_done:
            return home == self.path
        bound = callee.bound if isinstance(callee, Closure) else ()
        values = (each for value in (callee, *given.values) for each in options(value))
        names = [name, *given.keywords, *(str(v) for v in values if isinstance(v, Imported))]
        is_promising = any(_PROMISING.search(each.rpartition(".")[2]) for each in names if each)
        return is_promising or _is_live((*bound, *given.values))

    def hand_over(self, given: Arguments, site: Site) -> None:
        """To a dependency. If that is given a function which adds flags, it will parse with it."""
        for each in (option for value in given.values for option in options(value)):
            if isinstance(each, Group):
                each.parser.has_unseen = True
            elif isinstance(each, Closure) and any(
                _TAKES_A_PARSER.search(one.arg) for one in parameters(each.node.args)[:1]
            ):
                first = len(self.parsers)
                self.lend_a_parser(each)
                self.parsers[first].has_unseen = True
                self.parses.append(Parse(self.parsers[first], site, True, False))

    def construct(self, cls: Value, given: Arguments, site: Site) -> object:
        this: object = Instance(cls)
        if any(declare.PARSER_CLASS.fullmatch(str(each)) for each in self.names.order(cls)):
            this = self.group(declare.new_parser(self.names, cls.name, given, site))
        if isinstance(start := self.names.method(cls, "__init__", this), Closure):
            self.function(start, given)
        else:
            self.escape(given.values)
        return this

    def function(self, callee: Closure, given: Arguments) -> object:
        node, scope = callee.node, callee.scope

        def read(decorator: ast.expr) -> tuple[object, Arguments]:
            if isinstance(decorator, ast.Call):
                return self.value(decorator.func, scope), self.arguments(decorator, scope)
            return self.value(decorator, scope), Arguments([], {})

        if "click" in scope.module.source and (
            parser := declare.click_parser(node, read, scope.path)
        ):
            self.entered.add(node)
            return self.parse(self.group(parser).parser, ARGV, parser.site, is_lenient=False)
        is_barren = node in self.barren and not _is_live((*callee.bound, *given.values))
        if is_barren or node in self.stack or len(self.stack) >= _MAX_DEPTH:
            self.escape((*callee.bound, *given.values))
            return UNSURE
        before = self.effects
        result = self.enter(callee, given)
        if self.is_done or (result in (UNSURE, None) and self.effects == before):
            self.barren.add(node)
        return result

    def enter(self, callee: Closure, given: Arguments) -> object:
        node, outer = callee.node, callee.scope
        self.budget.spend(self.path, 20)
        names, rest = given.bound(node.args, callee.bound)
        scope = Scope(outer.path, outer.module, outer, names)
        self.escape(rest)
        self.entered.add(node)
        self.stack.append(node)
        if isinstance(node, ast.Lambda):
            scope.result.append(self.value(node.body, scope))
        elif self.block(node.body, scope):
            scope.result.append(None)
        self.stack.pop()
        self.doubt -= scope.doubt
        return either(scope.result)

    def on_parser(self, group: Group, given: Arguments, node: ast.Call, scope: Scope) -> object:
        parser, method, site = group.parser, called_name(node), Site(scope.path, node.lineno)
        self.effects += 1
        if method == "add_argument":
            flag = declare.flag(self.names, given, site) or (
                self.field.flag if self.field else None
            )
            declare.add(parser, flag, given, is_sure=group.doubt == self.doubt)
            return group
        if not _PARSES.fullmatch(method):
            return declare.other_method(self.names, group, method, given, site)
        source = given.keywords.get("args", given.positional[0] if given.positional else None)
        is_lenient = "known" in method or bool(given.keywords.keys() - {"args", "namespace"})
        parser.is_open |= method == "parse_args_and_config"  # TRL's, which reads a file too
        result = self.parse(parser, source, site, is_lenient=is_lenient)
        if given.positional[1:] or "namespace" in given.keywords or not method.endswith("args"):
            return UNSURE
        return (result, UNSURE) if is_lenient else result

    def parse(self, parser: Parser, source: object, site: Site, *, is_lenient: bool) -> object:
        if not (self.is_done or isinstance(source, tuple)):
            parser.is_open |= not all(each is None or each is ARGV for each in options(source))
            self.parses.append(Parse(parser, site, is_lenient, not self.doubt))
            self.is_done = not (is_lenient or self.doubt)
        return Namespace(parser)


def _is_live(values: tuple[object, ...]) -> bool:
    """Whether a call that is given these may do something to a parser."""
    every = (each for value in values for each in parts(value))
    return any(isinstance(each, Group | Closure) or each is ARGV for each in every)
