"""The tables of the settings, and what is said of a mistake in one."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Annotated, Any, Literal, TypeVar, get_args

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    StringConstraints,
    ValidationError,
)

from reviewbot.errors import ReviewError
from reviewbot.model import Severity
from reviewbot.prose import code, did_you_mean
from reviewbot.repo import globs

SETTINGS_FILE = ".reviewbot.toml"
Globs = Annotated[tuple[str, ...], AfterValidator(globs.validate)]
WebUrl = Annotated[str, StringConstraints(pattern=r"^https?://[\w.:-]+(/[\w.-]+)+$")]
Host = Annotated[str, StringConstraints(pattern=r"^[A-Za-z0-9.-]+(:[0-9]+)?$")]
RepositoryName = Annotated[str, StringConstraints(pattern=r"^[\w-]+/\.?[\w-][\w.-]*$")]
WorkflowFile = Annotated[str, StringConstraints(pattern=r"^[\w.-]+\.ya?ml$")]
Raw = dict[str, Any]
_CREDENTIAL_FILES = (
    ".env",
    ".env.*",
    ".netrc",
    ".git-credentials",
    ".npmrc",
    ".pypirc",
    "*.pem",
    "*.key",
    "id_rsa",
    "id_ecdsa",
    "id_ed25519",
)


def _regular_expression(pattern: str) -> str:
    try:
        re.compile(pattern)
    except (re.error, OverflowError, RecursionError) as error:
        raise ValueError(f"should be a regular expression ({error})") from None
    return pattern


Pattern = Annotated[str, AfterValidator(_regular_expression)]


class Table(BaseModel):
    """A table of a settings file. Keys are written with dashes."""

    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        defer_build=True,
        alias_generator=lambda name: name.replace("_", "-"),
    )


class RuleOptions(Table):
    """`[rules.<id>]`. A rule with more keys subclasses this as `Options` in its own file."""

    severity: Severity | None = None
    exclude: Globs = ()


class PackInfo(Table):
    markers: tuple[str, ...] = ()  # the pack applies where all of these paths exist
    framework_markers: tuple[str, ...] = ()  # failing any pack, its topology applies with any one
    repository_url: WebUrl | None = None  # for permalinks in a clone with no remote


class SubmoduleSettings(Table):
    allowed_hosts: tuple[Host, ...] = ("github.com",)
    fetch_timeout: Annotated[float, Field(gt=0, le=86_400)] = 300  # seconds, for each request
    # Files that tools rewrite wholesale, which say little about whether a patch was kept.
    generated: Globs = ("*.lock", "*-lock.json", "*-lock.yaml", "go.sum", "*golden*.json")


def _convention_name(name: str) -> str:
    from reviewbot.flops.conventions import convention_named

    try:
        return convention_named(name).name
    except ReviewError as error:
        raise ValueError(str(error)) from None


ConventionName = Annotated[str, AfterValidator(_convention_name)]


class FlopsSettings(Table):
    convention: ConventionName | None = None
    peaks: dict[str, dict[str, Annotated[float, Field(gt=0, allow_inf_nan=False)]]] = {}


class ActionsSettings(Table):
    workflow: WorkflowFile = "reviewbot-verify.yml"
    repository: RepositoryName | None = None
    # Seconds on top of a job's own timeout: for the queue, the checkout and the image.
    extra_time: Annotated[float, Field(ge=0, le=86_400)] = 3600
    poll_interval: Annotated[float, Field(gt=0, le=600)] = 10


Login = Annotated[str, StringConstraints(pattern=r"^[A-Za-z0-9_-]+(\[bot\])?$")]
Phrase = Annotated[str, StringConstraints(pattern=r"^/[\w-]+( [\w-]+)*$", max_length=60)]


class AppSettings(Table):
    phrase: Phrase = "/ok to test"
    vetters: tuple[Login, ...] = ()  # may approve a run without write permission


# As a counted repeat in the pattern, the limit would take longer to compile than all the settings.
ModelName = Annotated[str, StringConstraints(pattern=r"^[\w.:@/-]+$", max_length=100)]


class AiNote(Table):
    paths: Annotated[Globs, Field(min_length=1)]
    text: str


Price = Annotated[float, Field(ge=0, le=1_000_000)]  # US dollars for a million tokens


class AiPrices(Table):
    input: Price
    cache_write: Price
    cache_read: Price
    output: Price


class AiSettings(Table):
    model: ModelName = "claude-opus-5-6"
    thinking: bool = True
    effort: Literal["low", "medium", "high", "xhigh", "max"] | None = None
    max_tokens: Annotated[int, Field(gt=0)] = 8_000_000  # of every kind, for one review
    max_reply_tokens: Annotated[int, Field(gt=0)] = 16_000  # thinking included
    max_turns: Annotated[int, Field(gt=0)] = 24  # of one conversation
    read_twice: bool = True
    max_parts: Annotated[int, Field(gt=0)] = 6
    side_by_side: Annotated[int, Field(gt=0, le=32)] = 4  # parts
    max_runs: Annotated[int, Field(ge=0)] = 8  # of tests, for one part
    block_reproduced: bool = False
    max_seconds: Annotated[float, Field(gt=0, le=86_400)] = 1800
    guidelines: Globs = ()  # beside AGENTS.md and CLAUDE.md
    withhold: Globs = ()
    note: tuple[AiNote, ...] = ()
    prices: dict[str, AiPrices] = {}  # by model

    def withholds(self, path: str) -> bool:
        return globs.matches(path, (*_CREDENTIAL_FILES, *self.withhold))


class Settings(Table):
    select: tuple[str, ...] | None = None
    ignore: tuple[str, ...] = ()
    enable: tuple[str, ...] = ()
    exclude: Globs = ()
    packs: tuple[str, ...] | None = None
    repository_url: WebUrl | None = None
    # `model_construct` gives the defaults without building a validator.
    submodules: SubmoduleSettings = SubmoduleSettings.model_construct()
    flops: FlopsSettings = FlopsSettings.model_construct()
    actions: ActionsSettings = ActionsSettings.model_construct()
    app: AppSettings = AppSettings.model_construct()
    ai: AiSettings = AiSettings.model_construct()
    rules: dict[str, Raw] = {}
    convention: tuple[Raw, ...] = ()
    job: tuple[Raw, ...] = ()
    pack: PackInfo = PackInfo.model_construct()

    @property
    def conventions(self) -> dict[str, Raw]:
        """By id. One of the user's replaces a pack's."""
        return {str(raw.get("id", number)): raw for number, raw in enumerate(self.convention, 1)}

    def conventions_on(self, select: Collection[str] = ()) -> dict[str, Raw]:
        """Without the opt-in ones that neither the settings nor `select` ask for."""
        asked = {*self.enable, *(self.select or ()), *self.rules, *select}
        every = self.conventions.items()
        return {name: raw for name, raw in every if raw.get("opt-in") is not True or name in asked}


@dataclass(frozen=True)
class Configuration:
    settings: Settings
    packs: tuple[str, ...]
    source: str  # names the user's file in messages
    origin: str = "the defaults"  # says in the report whose settings these are


_Table = TypeVar("_Table", bound=Table)


def validate(kind: type[_Table], raw: object, source: str, within: Sequence[str] = ()) -> _Table:
    """Check a table, and say in the user's terms what is wrong with it."""
    try:
        return kind.model_validate(raw)
    except ValidationError as invalid:
        problems = []
        for error in invalid.errors():
            if error["type"] == "string_type" and error["loc"][-1:] == ("str",):
                continue  # of "text or a table", the table's own error says more
            key = code(".".join(map(str, [*within, *error["loc"]])))
            if error["type"] == "extra_forbidden":
                known = _keys_at(kind, error["loc"][:-1])
                problems.append(f"unknown key {key}. {did_you_mean(str(error['loc'][-1]), known)}")
            elif error["type"] == "missing":
                problems.append(f"{key} is required")
            else:
                message = error["msg"].replace("a valid tuple", "a list")
                message = message.removeprefix("Value error, ").removeprefix("Input ")
                is_whole = isinstance(error["input"], dict) or message.endswith((".", "?"))
                found = "" if is_whole else f", not {code(error['input'])}"
                problems.append(f"{key}: {message}{found}")
        raise ReviewError("\n".join(f"{source}: {problem}" for problem in problems)) from None


def kind_of(raw: Raw, known: Collection[str], subject: str) -> str:
    """The `kind` of a convention's or a job's table. `subject` names the table in an error."""
    if (kind := str(raw.get("kind", ""))) not in known:
        problem = f"has the unknown kind {code(kind)}" if kind else "needs a `kind`"
        raise ReviewError(f"{subject} {problem}. {did_you_mean(kind, known)}")
    return kind


def _keys_at(kind: type[BaseModel], location: Sequence[int | str]) -> list[str]:
    fields = {field.alias or name: field for name, field in kind.model_fields.items()}
    for index, key in enumerate(location):
        if key in fields and (inner := _table_in(fields[str(key)].annotation)):
            return _keys_at(inner, location[index + 1 :])
    return list(fields)


def _table_in(annotation: object) -> type[BaseModel] | None:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        return annotation
    return next(filter(None, map(_table_in, get_args(annotation))), None)
