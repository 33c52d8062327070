"""The phrases for each kind of misfit, and the error that it raises."""

import ast

from reviewbot.checks.broken_call.inquiry import Break
from reviewbot.checks.broken_call.misfits import Misfit
from reviewbot.lang.python.calls import Parameters
from reviewbot.lang.python.module import Function
from reviewbot.lang.python.signatures import Signature
from reviewbot.prose import code, count, listing


def target_phrase(wrong: Misfit) -> str:
    """What follows the target's name in a sentence, such as "requires `x`"."""
    names, taken = listing([*map(code, wrong.names)]), wrong.signature.parameters
    if wrong.kind == "keyword" and {*wrong.names} <= {*taken.positional}:
        return f"takes {names} only by position"
    return {
        "keyword": f"does not take {names}",
        "twice": f"already gets {names}",
        "surplus": f"takes {count(wrong.has, 'argument')} by position",
        "missing": f"requires {names}",
        "await": "is not async",
        "unpack": f"gives {count(wrong.has, 'value')}",
        "gradients": f"gives {count(wrong.has, 'gradient')}",
        "abstract": f"does not implement the abstract {names}",
        "remote": "runs through Ray",
    }[wrong.kind]


def call_phrase(wrong: Misfit) -> str:
    """What follows the caller's name in a sentence, such as "does not pass it"."""
    them = "them" if len(wrong.names) > 1 else "it"
    return {
        "keyword": f"passes {them} by keyword",
        "twice": "passes it again by keyword",
        "surplus": f"passes {wrong.wanted}",
        "missing": f"does not pass {them}",
        "await": "awaits its result",
        "unpack": f"unpacks {wrong.wanted}",
        "gradients": f"passes {count(wrong.wanted, 'input')}",
        "abstract": "builds it",
        "remote": "lacks `.remote`",
    }[wrong.kind]


def error(broken: Break) -> str:
    """The start of Python's message. Ray checks a remote call itself, in other words."""
    wrong, taken = broken.misfit, broken.misfit.signature.parameters
    if broken.site and broken.site.is_remote and wrong.kind != "unpack":
        return "TypeError"
    name, quoted = wrong.signature.label, [f"'{each}'" for each in wrong.names]
    match wrong.kind:
        case "keyword":
            return f"TypeError: {name}() got an unexpected keyword argument {quoted[0]}"
        case "twice":
            return f"TypeError: {name}() got multiple values for argument {quoted[0]}"
        case "unpack":
            how = "too many" if wrong.has > wrong.wanted else "not enough"
            return f"ValueError: {how} values to unpack"
        case "gradients":
            return "RuntimeError: ... returned an incorrect number of gradients"
        case "abstract":
            return f"TypeError: Can't instantiate abstract class {name}"
        case "missing":
            kind = "positional" if wrong.names[0] in taken.positional else "keyword-only"
            alike = [q for q in quoted if (q[1:-1] in taken.positional) == (kind == "positional")]
            missing = count(len(alike), f"required {kind} argument")
            return f"TypeError: {name}() missing {missing}: {listing(alike)}"
        case "surplus":
            return f"TypeError: {name}() takes ... but {_given(wrong)} given"
    return "TypeError"


def _given(wrong: Misfit) -> str:
    """Python counts `self` too."""
    node = wrong.signature.target.node
    own = len(Parameters.of(node, is_bound=False).positional) if isinstance(node, Function) else 0
    total = wrong.wanted + (own > wrong.has or isinstance(node, ast.ClassDef))
    return f"{total} {'was' if total == 1 else 'were'}"


def header(definition: Function | Signature) -> str:
    """Without annotations, and with each default as `...`."""
    if isinstance(definition, Signature):
        name, taken = definition.label, definition.parameters
    else:
        kind = "async def" if isinstance(definition, ast.AsyncFunctionDef) else "def"
        name, taken = f"{kind} {definition.name}", Parameters.of(definition, is_bound=False)
    rest = [each for each in taken.keywords if each not in taken.positional]
    star = ["*args"] if taken.takes_more else ["*"] * bool(rest)
    parts = [*taken.positional, *star, *rest, *["**kwargs"] * taken.takes_any]
    optional = {*taken.positional, *rest} - {*taken.required}
    return f"{name}({', '.join(each + '=...' * (each in optional) for each in parts)})"
