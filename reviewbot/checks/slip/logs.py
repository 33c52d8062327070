"""Calls of a logger whose message does not fit their arguments.

Ruff's checks take any `logger` for the standard library's, and pass over f-strings.
"""

import ast
import re
from collections.abc import Iterator
from typing import Literal

from reviewbot.checks.slip.slip import Slip, literal_text, shown
from reviewbot.lang.python.bindings import bindings_of, effective, module_bindings, spelling
from reviewbot.lang.python.classes import stores
from reviewbot.lang.python.module import Module, called_name, dotted_name, string_value
from reviewbot.lang.python.resolver import Resolver, Source, Value
from reviewbot.prose import code, count

LEVELS = ("debug", "info", "success", "warn", "warning", "error", "exception", "critical")
PERCENT_FIELD = r"[-#0 +]*\d*(?:\.\d*)?[diouxXeEfFgGcrsa]"  # what follows the `%`
_BRACE_FIELD = re.compile(r"\{\d*(?:![rsa])?(?::[^{}]*)?\}")
_KEYWORDS = ("exc_info", "stack_info", "stacklevel", "extra")
_FACTORY = re.compile(r"(?i)(get|init|setup)_?logger")
_MAX_STEPS = 4
# A wrapped logger comes from a factory, and may be of either kind.
Library = Literal["logging", "loguru", "wrapped"]


def slips(resolver: Resolver, source: Source) -> Iterator[Slip]:
    module = source.module
    for call in module.nodes(ast.Call):
        callee = call.func
        if not (isinstance(callee, ast.Attribute) and callee.attr in LEVELS and call.args):
            continue
        text = literal_text(call.args[0])
        if text is None or any(isinstance(each, ast.Starred) for each in call.args):
            continue
        if dotted_name(callee) == "warnings.warn":
            yield from _of_warning(call)
        elif (call.keywords or call.args[1:]) and (
            library := _library(resolver, source, callee.value)
        ):
            yield from _of_keywords(call, library)
            yield from _of_values(module, call, text, library)


def _of_warning(call: ast.Call) -> Iterator[Slip]:
    if call.args[1:] and literal_text(call.args[1]) is not None:
        yield Slip(
            "warning-category",
            call,
            "`warnings.warn` raises, since it is given a string as its category.",
            "`TypeError: category must be a Warning subclass, not 'str'`",
            "Remove the comma between the strings.",
            raises=True,
        )


def _of_keywords(call: ast.Call, library: Library) -> Iterator[Slip]:
    keywords = [each.arg for each in call.keywords if each.arg]
    unknown = [each for each in keywords if each not in _KEYWORDS]
    if library == "logging" and unknown:
        yield Slip(
            "log-keyword",
            call,
            f"The standard library's logger takes no `{unknown[0]}`.",
            "Where this level is enabled, the call raises `TypeError`.",
            f"Remove `{unknown[0]}`.",
            group=f"The standard library's logger takes no `{unknown[0]}`.",
        )
    elif library == "loguru" and "exc_info" in keywords:
        yield Slip(
            "log-keyword",
            call,
            "loguru has no `exc_info`, so the traceback is lost.",
            "It passes the keyword to the message's `format`, which raises on a stray brace.",
            "Use `logger.exception(...)` or `logger.opt(exception=True)`.",
            group="loguru has no `exc_info`, so tracebacks are lost.",
        )


def _of_values(module: Module, call: ast.Call, text: str, library: Library) -> Iterator[Slip]:
    given = len(call.args) - 1
    if not given or re.search(r"%[(*]|%\.\*", text):
        return
    plain = text.replace("%%", "")
    percents = len(re.findall(f"%{PERCENT_FIELD}", plain))
    braces = _BRACE_FIELD.findall(text.replace("{{", ""))
    fits_logging = percents == given == plain.count("%")
    fits_loguru = len(braces) == given or any(each[1].isdigit() for each in braces)
    fits = {"logging": fits_logging, "loguru": fits_loguru, "wrapped": fits_logging or fits_loguru}
    # The fields of an f-string may bring more placeholders, but a message with none is meant whole.
    if fits[library] or (string_value(call.args[0]) is None and (percents or braces)):
        return
    is_loguru = library == "loguru"
    fields, spelled = (len(braces), "`{}`") if is_loguru else (percents, "`%`")
    mismatch = f"{count(given, 'value')} for {count(fields, f'{spelled} field')}"
    if fields == given:
        mismatch = "a message with a bare `%`"
    if not is_loguru:
        effect = "Formatting fails, so a traceback is printed in place of the message."
    elif fields > given:
        effect = "loguru formats with `str.format`, which raises `IndexError`."
    else:
        effect = "loguru formats with `str.format`, so the other values are never shown."
    yield Slip(
        "PLE1205" if fields < given else "PLE1206",
        call,
        f"{shown(module, call.func)} is given {mismatch}.",
        effect,
        f"Give each value one {code('{}' if is_loguru else '%s')}"
        + ("." if is_loguru else ", and write `%%` for a percent sign."),
        group="Log messages do not fit their values.",
    )


def _library(resolver: Resolver, source: Source, node: ast.expr, steps: int = 0) -> Library | None:
    module = source.module
    match node:
        case ast.Call(ast.Attribute(logger, "bind" | "opt")):
            return "loguru" if _library(resolver, source, logger, steps) == "loguru" else None
        case ast.Call(factory) if spelling(module, factory) == "logging.getLogger":
            return "logging"
        case ast.Call():
            return "wrapped" if _FACTORY.fullmatch(called_name(node)) else None
        case ast.Attribute(ast.Name("self"), name) if cls := module.enclosing_class(node):
            values = [each.value for each in stores(module, cls.lineno).get(name, ())]
            value = values[0] if len(values) == 1 else None
        case ast.Name(name) if binding := effective(bindings_of(module, node, name)):
            if binding.imported:
                return _imported(resolver, source, node, str(binding.imported), steps)
            value = binding.value
        case _:
            return None
    return _library(resolver, source, value, steps + 1) if value and steps < _MAX_STEPS else None


def _imported(
    resolver: Resolver, source: Source, node: ast.Name, origin: str, steps: int
) -> Library | None:
    known: dict[str, Library] = {"logging": "logging", "loguru.logger": "loguru"}
    if origin in known:
        return known[origin]
    found = resolver.evaluate(*source, node)
    if not isinstance(found, Value) or steps >= _MAX_STEPS:
        return None
    home = resolver.source(found.path)
    binding = effective(module_bindings(home.module).get(found.name, ()))
    if binding and binding.value:
        return _library(resolver, home, binding.value, steps + 1)
    return known.get(str(binding.imported)) if binding else None
