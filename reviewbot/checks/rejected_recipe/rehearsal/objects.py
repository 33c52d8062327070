"""Enter a function, and build an object, a dataclass or a pydantic model."""

import ast
import re
from abc import ABC
from collections import Counter

from reviewbot.checks.rejected_recipe.rehearsal.inputs import known, literal
from reviewbot.checks.rejected_recipe.rehearsal.statements import Statements
from reviewbot.checks.rejected_recipe.rehearsal.values import Bag, Input, Known, forget
from reviewbot.lang.commands.parsers.values import UNSURE, Arguments, Closure, Scope
from reviewbot.lang.data.recipes.schema import Field, Schema, class_of, schema_of
from reviewbot.lang.python.classes import linearize, stores
from reviewbot.lang.python.module import (
    Function,
    Module,
    called_name,
    last_name,
    parameter_defaults,
    per_module,
    string_value,
)
from reviewbot.lang.python.resolver import Value, resolver_of
from reviewbot.lang.python.signatures import of_value
from reviewbot.lang.shell.text import Site
from reviewbot.repo.snapshot import Snapshot

_MAX_DEPTH = 12
_MAX_VISITS = 40  # of one function
_PLAIN_TYPE = re.compile(
    r"(?i)typing|optional|union|any|literal|list|tuple|dict|sequence|mapping"
    r"|(positive|nonnegative|strict)?(bool|int|float|str)"
)
_CATCHES = re.compile(r"(?i)retry|catch|suppress|safe|ignore")


class Objects(Statements, ABC):
    def __init__(self, snapshot: Snapshot, path: str) -> None:
        super().__init__(snapshot, path)
        self.snapshot = snapshot
        self.visits: Counter[tuple[str, int]] = Counter()  # by a function's file and line
        self.stack: list[Closure] = []

    def enter(self, callee: Closure, given: Arguments, site: Site) -> object:
        node, outer = callee.node, callee.scope
        assert isinstance(node, Function)
        is_again = any(each.node is node for each in self.stack)
        is_worn = self.visits[outer.path, node.lineno] > _MAX_VISITS
        if is_again or is_worn or len(self.stack) >= _MAX_DEPTH or _is_odd(outer.module, node):
            return self.pass_over(callee, given)
        self.visits[outer.path, node.lineno] += 1
        scope = Scope(outer.path, outer.module, outer, self.parameters(callee, given))
        tests, self.tests = self.tests, []
        self.stack.append(callee)
        self.calls.append((node.name, site))
        if "next" in self.block(node.body, scope):
            scope.result.append(Known(None))
        self.tests = tests
        del self.stack[-1], self.calls[-1]
        return self.either(scope.result or [UNSURE])

    def parameters(self, callee: Closure, given: Arguments) -> dict[str, object]:
        spec = callee.node.args
        names, rest = given.bound(spec, callee.bound)
        for parameter, default in parameter_defaults(spec):
            if isinstance(default, ast.Constant) and names[parameter.arg] is default.value:
                names[parameter.arg] = self.value(default, callee.scope)
        if spec.kwarg:
            more = {name: v for name, v in given.keywords.items() if name and name not in names}
            names[spec.kwarg.arg] = Bag(more, None not in given.keywords, self.doubt, is_live=True)
        else:
            self.escape(*rest)
        return names

    def pass_over(self, callee: object, given: Arguments) -> object:
        """A method that is not followed may set whatever its class sets after `__init__`."""
        for this in callee.bound if isinstance(callee, Closure) else ():
            if isinstance(this, Bag) and this.cls:
                for name in self.snapshot.derive(_set_later, this.cls):
                    this.items[name] = UNSURE
            self.escape(this)
        self.escape(*given.values)
        return UNSURE

    def member(self, owner: Bag, name: str) -> object:
        if name in owner.items or not owner.cls:
            return owner.items.get(name, UNSURE)
        found = self.names.method(owner.cls, name, owner)
        if isinstance(found, Closure) and _is_property(found.node):
            return self.enter(found, Arguments([], {}), Site(found.scope.path, found.node.lineno))
        return found

    def inherited(self, name: str) -> object:
        """What `super().name` stands for in the method that is being followed."""
        method = self.stack[-1] if self.stack else None
        this = method.bound[0] if method and method.bound else None
        if method and isinstance(this, Bag) and this.cls:
            owners = [each for each in self.names.order(this.cls) if isinstance(each, Value)]
            own = [self.names.method(each, self.calls[-1][0], this) for each in owners]
            # The classes before the method's own find it too.
            last = max((at for at, each in enumerate(own) if each == method), default=len(owners))
            later = (self.names.method(each, name, this) for each in owners[last + 1 :])
            return next((each for each in later if each is not UNSURE), UNSURE)
        return UNSURE

    def construct(self, cls: Value, given: Arguments, site: Site) -> object:
        this = Bag(doubt=self.doubt, cls=cls)
        if isinstance(start := self.names.method(cls, "__init__", this), Closure):
            self.enter(start, given, site)
            return this
        if given.is_spread or not self.snapshot.derive(_schema, cls):
            return self.pass_over(cls, given)
        items = {name: value for name, value in given.keywords.items() if name}
        if given.positional and (built := of_value(resolver_of(self.snapshot), cls)):
            items |= zip(built.parameters.positional, given.positional, strict=False)
        fields = Bag(items, None not in given.keywords, self.doubt, is_live=True)
        return self.filled(cls, fields, site, converts=False)

    def filled(self, cls: Value, given: Bag, site: Site, *, converts: bool) -> object:
        """With `converts`, a dataclass builds its sections from mappings, as pydantic does."""
        schema = self.snapshot.derive(_schema, cls)
        if not schema or len(self.calls) > 2 * _MAX_DEPTH:
            return UNSURE
        if schema.kind == "TypedDict":
            return given
        self.budget.spend(self.path, 10 + len(schema.fields))
        this = Bag(dict(given.items), False, self.doubt, cls, given.origin, is_live=True)
        converts |= schema.kind == "pydantic class"
        self.calls.append((cls.name, site))
        for name, field in schema.fields.items():
            if name in given.items or given.is_whole:
                value = given.items.get(name) or self.default(this, name, field, site, converts)
                this.items[name] = self.converted(value, field, site) if converts else value
        self.calls.pop()
        self.validate(this, schema, site)
        return this

    def default(self, this: Bag, name: str, field: Field, site: Site, converts: bool) -> object:
        place = Site(field.owner.path, field.statement.lineno)
        is_assumed = bool(this.origin and this.origin.is_assumed)
        origin = Input(this.key_of(name), None, place, True, is_assumed)
        constant, factory = _default(field.statement.value)
        if not factory:
            return known(constant, origin)
        made = self.names.found(self.value(factory, self.names.scope_of(field.owner.path)))
        empty = Bag({}, True, origin=origin, is_live=True)
        return (
            self.filled(made, empty, site, converts=converts) if isinstance(made, Value) else UNSURE
        )

    def converted(self, value: object, field: Field, site: Site) -> object:
        """To the field's type. What an enum or a path makes of a value is not known."""
        if _is_plain(field.statement.annotation):
            return value
        if not isinstance(value, Bag):
            return value if isinstance(value, Known) and value.value is None else UNSURE
        if value.cls:
            return value
        if inner := class_of(resolver_of(self.snapshot), field):
            return self.filled(inner, value, site, converts=True)
        value.is_whole = False  # one of several classes may give it defaults
        return value

    def validate(self, this: Bag, schema: Schema, site: Site) -> None:
        owners = (each.node for each in self.names.order(schema.cls) if isinstance(each, Value))
        methods = [m for each in owners if each for m in each.body if isinstance(m, Function)]
        decorators = [(m, d) for m in methods for d in m.decorator_list if isinstance(d, ast.Call)]
        for _, decorator in decorators:
            if called_name(decorator) in ("field_validator", "validator"):
                for name in filter(None, map(string_value, decorator.args)):
                    this.items[name] = UNSURE
                    if name == "*":
                        forget(this)
        after = [
            m.name for m, decorator in decorators if called_name(decorator) == "model_validator"
        ]
        for name in dict.fromkeys(["__post_init__", "model_post_init", *after]):
            if isinstance(method := self.names.method(schema.cls, name, this), Closure):
                self.enter(method, Arguments([], {}, is_spread=True), site)


def _default(value: ast.expr | None) -> tuple[object, ast.expr | None]:
    """A field's constant, or else the class that makes its value."""
    if not isinstance(value, ast.Call):
        return literal(value) if value else UNSURE, None
    if called_name(value).lower() != "field":
        return UNSURE, None if value.args or value.keywords else value.func
    given = {each.arg: each.value for each in value.keywords}
    default = given.get("default", next(iter(value.args), None))
    return literal(default) if default else UNSURE, given.get("default_factory")


def _is_property(node: Function | ast.Lambda) -> bool:
    decorators = node.decorator_list if isinstance(node, Function) else []
    return any("property" in called_name(each) for each in decorators)


def _schema(snapshot: Snapshot, cls: Value) -> Schema | None:
    return schema_of(resolver_of(snapshot), cls)


def _is_plain(annotation: ast.expr) -> bool:
    names = [last_name(e) for e in ast.walk(annotation) if isinstance(e, ast.Name | ast.Attribute)]
    return bool(names) and all(map(_PLAIN_TYPE.fullmatch, names))


def _set_later(snapshot: Snapshot, cls: Value) -> set[str]:
    resolver = resolver_of(snapshot)
    return {
        name
        for owner in linearize(resolver, cls)
        if isinstance(owner, Value)
        for name, found in stores(resolver.tree.module(owner.path), owner.line).items()
        if any(each.method.name not in ("__init__", "__post_init__") for each in found)
    }


@per_module
def _is_odd(module: Module, function: Function) -> bool:
    """A generator does not run when it is called, and a decorator may catch what is raised."""
    lines = module.lines[function.lineno : function.end_lineno]
    yields = any(re.match(r"\s*(\w+ = )?yield\b", line) for line in lines if "yield" in line)
    return yields or any(_CATCHES.search(called_name(each)) for each in function.decorator_list)
