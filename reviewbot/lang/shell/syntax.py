"""The syntax tree of a bash script. Redirections are read and left out."""

from dataclasses import dataclass

from reviewbot.lang.shell.text import Site


@dataclass(frozen=True)
class Literal:
    text: str
    quoted: bool


@dataclass(frozen=True)
class Parameter:
    """`${name[index]<operator><operand>}`. The name is "" for a form that is not modelled."""

    name: str
    quoted: bool
    index: str | None = None
    operator: str = ""  # "length" stands for `${#name}`
    operand: "Word" = ()
    site: Site | None = None


@dataclass(frozen=True)
class Substitution:
    body: "Block"
    quoted: bool
    site: Site


Word = tuple[Literal | Parameter | Substitution, ...]


@dataclass(frozen=True)
class Assignment:
    name: str
    words: tuple[Word, ...]
    is_array: bool
    appends: bool


@dataclass(eq=False)
class HereDocument:
    delimiter: str
    is_expanded: bool
    text: str = ""  # filled in once the command's line has ended


@dataclass(frozen=True)
class Simple:
    """A command. `[[ ... ]]` is one too, and `export A=b` keeps `A=b` among its assignments."""

    line: int
    assignments: tuple[Assignment, ...]
    words: tuple[Word, ...]
    here: HereDocument | None = None


@dataclass(frozen=True)
class Not:
    command: "Node"


@dataclass(frozen=True)
class Chain:
    left: "Node"
    operator: str  # `&&` or `||`
    right: "Node"


@dataclass(frozen=True)
class Group:
    body: "Block"
    is_subshell: bool  # parentheses, a stage of a pipeline, or a background job


@dataclass(frozen=True)
class If:
    condition: "Block"
    then: "Block"
    otherwise: "Block"


@dataclass(frozen=True)
class For:
    name: str
    items: tuple[Word, ...]
    body: "Block"


@dataclass(frozen=True)
class While:
    condition: "Block"
    body: "Block"


@dataclass(frozen=True)
class Case:
    subject: Word
    arms: tuple[tuple[tuple[Word, ...], "Block"], ...]


@dataclass(frozen=True)
class Function:
    name: str
    body: "Node"


Node = Simple | Not | Chain | Group | If | For | While | Case | Function
Block = tuple[Node, ...]
