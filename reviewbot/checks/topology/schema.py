"""`[rules.topology.frameworks.<name>]`, as docs/topology.md describes it."""

import keyword
import re
from collections.abc import Iterator
from graphlib import CycleError, TopologicalSorter
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from reviewbot.config import Globs, Pattern, Table
from reviewbot.lang.arithmetic import parse
from reviewbot.lang.data.recipes import SCRIPT_SUFFIXES, YAML_SUFFIXES
from reviewbot.prose import code, did_you_mean

FUNCTIONS = ("min", "max", "len", "distinct", "unknown")
PLACEHOLDER = re.compile(r"\{(\w+)\}")
# For each kind of source, the keys that it must have and the ones that it may.
_KEYS_OF_KIND = {
    "yaml": ((), ("launchers", "config_flag", "default_configs")),
    "matrix": (("config", "rows"), ("shared", "section")),
    "shell": (("programs",), ("harmless",)),
    "python": (("calls",), ("harmless",)),
    "keywords": (("calls",), ()),
}


def _checked(text: str) -> str:
    for name in sorted(parse(text).functions.difference(FUNCTIONS)):
        raise ValueError(f"unknown function {code(name)}. {did_you_mean(name, FUNCTIONS)}")
    return text


def _scalar(value: object) -> object:
    if not isinstance(value, int | float | str):
        raise ValueError("should be a number, a string or a boolean")
    return value


Formula = Annotated[str, AfterValidator(_checked)]
Scalar = Annotated[Any, AfterValidator(_scalar)]
Names = Annotated[tuple[str, ...], BeforeValidator(lambda v: [v] if isinstance(v, str) else v)]
Scalars = Annotated[
    tuple[Scalar, ...], BeforeValidator(lambda v: v if isinstance(v, list | tuple) else [v])
]


class Source(Table):
    kind: Literal["yaml", "matrix", "shell", "python", "keywords"]
    files: Globs
    defaults: dict[str, Scalar] = {}
    launchers: Globs = ()
    config_flag: str = "--config"
    default_configs: dict[str, str] = {}
    config: str = ""
    rows: str = ""
    shared: str = ""
    section: str = ""
    programs: Names = ()
    calls: Names = ()
    harmless: Names = ()

    @property
    def suffixes(self) -> tuple[str, ...]:
        """Of the files whose change can matter to it."""
        if self.calls:
            return (".py",)
        return SCRIPT_SUFFIXES if self.programs else (*YAML_SUFFIXES, *SCRIPT_SUFFIXES)

    @model_validator(mode="after")
    def _suits_its_kind(self) -> Self:
        required, optional = _KEYS_OF_KIND[self.kind]
        for name in required:
            if not getattr(self, name):
                raise ValueError(f"a {self.kind} source needs {code(name)}")
        allowed = {"kind", "files", "defaults", *required, *optional}
        for name in sorted(self.model_fields_set - allowed):
            raise ValueError(f"a {self.kind} source takes no {code(name.replace('_', '-'))}")
        if self.config and not PLACEHOLDER.search(self.config):
            raise ValueError("`config` needs a placeholder, such as `{test_case}`")
        return self


class Value(Table):
    key: Names = ()  # the first that a recipe sets
    path: Pattern | None = None
    comment: Pattern | None = None
    default: Scalar = None
    assume: Scalars = ()
    marker: bool = False  # it only tells what kind of file this is, and changes no run

    @model_validator(mode="after")
    def _has_one_meaning(self) -> Self:
        if not (self.key or self.path or self.comment or self.assume):
            raise ValueError("needs `key`, `path`, `comment` or `assume`")
        if self.assume and self.default is not None:
            raise ValueError("takes `default` or `assume`, not both")
        return self


class Constraint(Table):
    when: Formula = "True"
    require: Formula
    message: str


class Framework(Table):
    when: Formula = "True"
    unset: Names = ()  # values, as YAML writes them, that count as no value
    sources: Annotated[dict[str, Source], Field(min_length=1)]
    values: dict[
        str, Annotated[Value, BeforeValidator(lambda v: v if isinstance(v, dict) else {"key": v})]
    ]
    derived: dict[str, Formula] = {}
    constraints: Annotated[dict[str, Constraint], Field(min_length=1)]

    @model_validator(mode="after")
    def _names_resolve(self) -> Self:
        known = [*self.values, *self.derived]
        for name in known:
            if not name.isidentifier() or keyword.iskeyword(name):
                raise ValueError(f"{code(name)} cannot be a name in an expression")
            if name in self.values and name in self.derived:
                raise ValueError(f"{code(name)} is in both `values` and `derived`")
        for where, names in self._uses():
            for name in sorted(names.difference(known)):
                hint = did_you_mean(name, known)
                raise ValueError(f"{code(where)} uses the unknown name {code(name)}. {hint}")
        try:
            TopologicalSorter({n: parse(text).names for n, text in self.derived.items()}).prepare()
        except CycleError as error:
            cycle = " -> ".join(error.args[1])
            raise ValueError(f"derived values form a cycle: {cycle}") from None
        return self

    def _uses(self) -> Iterator[tuple[str, set[str]]]:
        yield "when", parse(self.when).names
        for name, text in self.derived.items():
            yield f"derived.{name}", parse(text).names
        for name, source in self.sources.items():
            yield f"sources.{name}.defaults", set(source.defaults)
        for name, each in self.constraints.items():
            used = parse(each.when).names | parse(each.require).names
            yield f"constraints.{name}", used.union(PLACEHOLDER.findall(each.message))
