"""Decide what a call does: bring in the recipe, be followed, or go out of sight."""

import ast
import re
from functools import reduce

from reviewbot.checks.rejected_recipe.rehearsal import builtins
from reviewbot.checks.rejected_recipe.rehearsal.inputs import config_of, namespace_of
from reviewbot.checks.rejected_recipe.rehearsal.objects import Objects
from reviewbot.checks.rejected_recipe.rehearsal.statements import Ended
from reviewbot.checks.rejected_recipe.rehearsal.values import (
    CONFIG_FILE,
    Bag,
    Items,
    Known,
    Rejection,
    copied,
    forget,
    inputs_of,
    is_live,
    listed,
)
from reviewbot.errors import TooLongToFollow
from reviewbot.lang.commands.entry import Entry
from reviewbot.lang.commands.parsers import parser_of
from reviewbot.lang.commands.parsers.values import ARGV, UNSURE, Arguments, Closure, Imported, Scope
from reviewbot.lang.commands.runs import Run
from reviewbot.lang.data.recipes.entry import FIRST_WORD
from reviewbot.lang.python.module import Function, called_name
from reviewbot.lang.python.resolver import Value
from reviewbot.lang.shell.text import Site
from reviewbot.repo.snapshot import Snapshot

_ONLY_LOOKS = re.compile(r"p?print|pformat|info|debug|warn(ing)?|add_argument|to_yaml|set_struct")
_LEADS_TO_RECIPE = re.compile(r"(?i)(?!_?add_)(.*_)?(pars\w*|args|arguments|main|cli)(_.*)?")
_VALIDATES = re.compile(r"(?i)valid|check|verify|assert|ensure|divide|config$")
_ALTERS = re.compile(
    r"(?i)(?<![a-z])(update|merge_with|apply|overrides?|patch|fill|load|set|resolve_\w|normali[sz]e"
    r"|adjust|configure|migrate|args)(?![a-z])"
)
_LOADS = re.compile(r"(?i)load|from_(yaml|file)|read_(config|yaml)")
_SAME_FILE = ("open", "Path", "str", "abspath", "expanduser", "resolve", "read", "read_text")
_COPIES = {"dict": 1, "copy": 1, "deepcopy": 8, "to_container": 8, "create": 8, "model_dump": 8}


class Rehearsal(Objects):
    def __init__(self, snapshot: Snapshot, entry: Entry, run: Run | None) -> None:
        super().__init__(snapshot, entry.path)
        self.entry, self.run = entry, run

    def rejection(self) -> Rejection | None:
        """Raises `Unreadable`."""
        scope, function = self.names.scope_of(self.path), self.entry.function
        scope.names["__name__"] = Known(self.path if function else "__main__")
        try:
            self.block(scope.module.tree.body, scope)
            main = self.names.found(self.names.get(function, scope)) if function else None
            if isinstance(main, Closure):
                self.follow(main, Arguments([], {}), Site(self.path, main.node.lineno))
        except Ended as end:
            return end.rejection
        except RecursionError:
            raise TooLongToFollow(self.path, "its calls nest too deeply to follow") from None
        return None

    def call(self, node: ast.Call, scope: Scope) -> object:
        name, site, function = called_name(node), Site(scope.path, node.lineno), node.func
        if _ONLY_LOOKS.fullmatch(name):
            return UNSURE
        given = self.arguments(node, scope)
        if name == "remote" and isinstance(function, ast.Attribute):  # Ray passes copies
            given.positional = [copied(each, self.doubt, 8) for each in given.positional]
            given.keywords = {k: copied(each, self.doubt, 8) for k, each in given.keywords.items()}
            function = _without_options(function.value)
            name = called_name(function)
        owner = None
        match function:
            case ast.Attribute(ast.Call(ast.Name("super"))):
                callee = self.inherited(name)
            case ast.Attribute(holder):
                callee = self.attribute(owner := self.value(holder, scope), name)
            case _:
                callee = self.value(function, scope)
        is_own = isinstance(callee, Closure | Value)
        found = self.recipe(owner, callee, name, given, site)
        if found is None and not is_own:
            found = self.method(owner, name, given) or self.builtin(owner, name, given, node)
        return found or self.apply(callee, name, given, site)

    def arguments(self, node: ast.Call, scope: Scope) -> Arguments:
        given = Arguments([self.value(each, scope) for each in node.args], {})
        given.is_spread = any(isinstance(each, ast.Starred) for each in node.args)
        for keyword in node.keywords:
            value = self.value(keyword.value, scope)
            if not keyword.arg and isinstance(value, Bag):
                given.keywords.update(value.items.items())
            if keyword.arg or not (isinstance(value, Bag) and value.is_whole):
                given.keywords[keyword.arg] = value if keyword.arg else UNSURE
        return given

    def recipe(
        self, owner: object, callee: object, name: str, given: Arguments, site: Site
    ) -> object:
        """The arguments or the config, if this call is where the program gets them."""
        run, values = self.run, given.values
        if re.fullmatch(r"(\w+_)?parse_(known_)?args", name) and not self.is_in_tree(callee):
            parser = parser_of(self.snapshot, self.entry.path, self.entry.function)
            source = given.keywords.get("args", next(iter(given.positional), ARGV))
            if not parser or source not in (ARGV, Known(None)) or "namespace" in given.keywords:
                return UNSURE
            parsed = namespace_of(
                self.snapshot, self.entry, parser, run.loading.flags if run else ()
            )
            parsed.doubt = self.doubt
            return Items([parsed, ARGV]) if "known" in name else parsed
        if not run:
            return None
        if ARGV in values and run.loading.schema and site == (run.loading.path, run.loading.line):
            overrides = config_of(run, only_overrides=True)
            return self.filled(run.loading.schema, overrides, site, converts=True)
        if ARGV in values and run.loading.flags:  # the config has its overrides already
            return next((each for each in values if isinstance(each, Bag) and each.origin), ARGV)
        if owner is CONFIG_FILE or CONFIG_FILE in values:
            if name in _SAME_FILE:
                return CONFIG_FILE
            # A loader that composes files is known by what it gives. Any other is followed.
            composes = run.loading.is_strict or len(run.launch.config.files) > 1
            if _LOADS.search(name) and (composes or not self.is_in_tree(callee)):
                self.has_escaped |= composes and not run.loading.is_strict
                return config_of(run)
        return None

    def item(self, holder: object, index: object) -> object:
        is_first = holder is ARGV and index == Known(1)
        if is_first and self.run and FIRST_WORD in self.run.loading.flags:
            return CONFIG_FILE
        return super().item(holder, index)

    def is_in_tree(self, callee: object) -> bool:
        return isinstance(self.names.found(callee), Closure | Value)

    def method(self, owner: object, name: str, given: Arguments) -> object:
        """Of a string, a list or a mapping. None for any other."""
        values = given.positional
        if isinstance(owner, Known):
            return builtins.string_result(owner, name, values)
        if isinstance(owner, Items):
            if name == "append" and owner.items is not None and self.doubt <= owner.doubt:
                owner.items += values
                owner.inputs |= inputs_of(*(holds for _, holds in self.tests))
            else:
                owner.items = None
            return UNSURE
        if not isinstance(owner, Bag) or name in owner.items:
            return None
        match name, values:
            case "get" | "pop" | "setdefault", [key, *default]:
                value = self.looked_up(owner, key, next(iter(default), Known(None)))
                if name != "get":
                    self.put(owner, key, UNSURE if name == "pop" else value)
                return value
            case "update", [other] if not given.keywords:
                self.update(owner, other)
            case "items", [] if owner.is_whole:
                pairs = [Items([Known(key), value]) for key, value in owner.items.items()]
                return listed(pairs, self.doubt)
            case _, [] if name in _COPIES and not given.keywords:
                return copied(owner, self.doubt, _COPIES[name])
            case _ if _ALTERS.search(name) or name == "clear":
                forget(owner)
        self.escape(owner, *given.values)
        return UNSURE

    def looked_up(self, holder: Bag, key: object, default: object) -> object:
        if not (isinstance(key, Known) and isinstance(key.value, str)):
            return self.item(holder, key)
        if key.value in holder.items or not holder.is_whole:
            return self.item(holder, key)
        absence = holder.absence(key.value, default.value if isinstance(default, Known) else None)
        if isinstance(default, Bag) and not default.items:  # as in `.get("section", {})`
            default.origin = next(iter(absence), None)
        return (
            Known(default.value, default.inputs | absence)
            if isinstance(default, Known)
            else default
        )

    def builtin(self, owner: object, name: str, given: Arguments, node: ast.Call) -> object:
        """None for a function that is not Python's, or OmegaConf's."""
        if owner is not None and not isinstance(owner, Imported):
            return None
        match name, given.positional:
            case "isinstance", [value, _]:
                return builtins.is_instance(value, node.args[1])
            case "getattr", [Bag() as holder, Known(str(key)), *_]:
                return self.member(holder, key)
            case "select", [value, Known(str(key))] if is_live(value):
                return reduce(self.item, map(Known, key.split(".")), value)
            case "hasattr", [Bag(items), Known(key)]:
                return UNSURE if items.get(key, UNSURE) is UNSURE else Known(True)
            case "setattr", [holder, key, value]:
                self.put(holder, key, value)
                return UNSURE
            case ("cast", [_, value]) | ("vars" | "open_dict" | "resolve", [value]):
                return value
            case _, [Bag() as value] if name in _COPIES and given.keywords.keys() <= {"resolve"}:
                return copied(value, self.doubt, _COPIES[name])
        is_pythons = not given.keywords and (owner is None or str(owner) == "math")
        return builtins.function_result(name, given.positional, self.doubt) if is_pythons else None

    def apply(self, callee: object, name: str, given: Arguments, site: Site) -> object:
        if self.is_worth_following(callee, name, given, site):
            callee = self.names.found(callee)
            if isinstance(callee, Closure):
                return self.follow(callee, given, site)
            if isinstance(callee, Value):
                return self.construct(callee, given, site)
            if _ALTERS.search(name) and (name != "update" or given.positional[1:]):
                for each in given.values:
                    forget(each)
        return self.pass_over(callee, given)

    def is_worth_following(self, callee: object, name: str, given: Arguments, site: Site) -> bool:
        """A call into another file costs a parse."""
        bound = callee.bound if isinstance(callee, Closure) else ()
        has_config = any(map(is_live, (*bound, *given.values)))
        if self.doubt > self.waits:
            return has_config and bool(_ALTERS.search(name))
        if has_config or _LEADS_TO_RECIPE.fullmatch(name):
            return True
        home = callee.scope if isinstance(callee, Closure) else None
        path = home.path if home else callee.path if isinstance(callee, Value) else None
        if path == self.path or (home and home.outer):
            return True
        return bool(inputs_of(*given.values) and (path == site.path or _VALIDATES.search(name)))

    def follow(self, callee: Closure, given: Arguments, site: Site) -> object:
        node, run = callee.node, self.run
        if run and run.loading.is_hydra and isinstance(node, Function) and not given.values:
            places = ((callee.scope.path, each.lineno) for each in node.decorator_list)
            if (run.loading.path, run.loading.line) in places:
                given = Arguments([config_of(run)], {})
        return self.enter(callee, given, site)


def _without_options(node: ast.expr) -> ast.expr:
    match node:
        case ast.Call(ast.Attribute(inner, "options")):
            return inner
    return node
