"""Strings that lack an `f`, a comma or a space, or are taken for a set of characters."""

import ast
import re
from collections.abc import Iterator

from reviewbot.checks.slip.logs import LEVELS
from reviewbot.checks.slip.slip import Slip, literal_text, shown
from reviewbot.checks.slip.statements import EXCEPTION
from reviewbot.lang.layout import is_test_code
from reviewbot.lang.python.bindings import bindings_of, visible
from reviewbot.lang.python.module import Module, called_name, dotted_name, string_value
from reviewbot.lang.python.resolver import Resolver, Source
from reviewbot.prose import code

_FIELD = re.compile(
    r"(?<![{$\\])\{(?:(?:len|type|list|str)\()?([A-Za-z_]\w*)"
    r"(?:\.\w+|\[[^\]{}]*\]|\([^(){}]*\))*\)?=?(?:![rs])?(?::[^{}\s]*)?\}(?!\})"
)
_SHOWS = re.compile(rf"{EXCEPTION.pattern}|{'|'.join(LEVELS)}|\w*print\w*|log_\w*rank\w*")
_LOOKS_UP = ("os.path.join", "open", "Path", "getattr", "hasattr", "setattr")
_ABOUT_TEMPLATES = re.compile(r"(?i)template|placeholder|pattern|format\b|fmt\b")
_FILLS_IN = re.compile(r"\.(format|format_map|replace)\(")
_SEAM = re.compile(r"""["'](?:\s|#.*\n)*f?["']""")
_GLUED_FLAG = re.compile(
    r"""(?<!-)--\w[\w-]*(?: [\w./]+| \{[\w.]+\})?["']\n\s*f?["'](--[a-z][\w-]*)"""
)
_AFFIX = re.compile(r"[._/][a-z_]{2,}[a-z\d]\.?|\.pt|[a-z_]{3,}[._/]|https?://")


def slips(_: Resolver, source: Source) -> Iterator[Slip]:
    path, module = source
    for constant in () if is_test_code(path) else module.nodes(ast.Constant):
        if isinstance(text := constant.value, str) and "{" in text:
            yield from _lacks_f(module, constant, text)
    if "--" in module.source:
        for string in module.nodes(ast.Constant, ast.JoinedStr):
            assert isinstance(string, ast.expr)
            yield from _lacks_space(module, string)
    for call in module.nodes(ast.Call) if "strip(" in module.source else ():
        yield from _strips_affix(module, call)


def lacks_comma(module: Module, joined: ast.expr | ast.stmt) -> bool:
    """Whether the pieces are words like the other items, and not one long text that is wrapped."""
    text, written = literal_text(joined), module.segment(joined)
    if text is None or re.search(r"\s", text) or not re.match("f?[\"']", written):
        return False
    pieces = _SEAM.split(written)
    is_cut = any(re.search(r"[-_/.,:;=|&(]$", each) for each in pieces[:-1])
    goes_on = any(re.match(r"[/.,:;=|&)?]", each) for each in pieces[1:])
    return not (is_cut or goes_on) and max(map(len, pieces)) < 60


def _lacks_f(module: Module, constant: ast.Constant, text: str) -> Iterator[Slip]:
    parent = module.parent(constant)
    string = parent if isinstance(parent, ast.JoinedStr) else constant
    if isinstance(parent, ast.Expr) or not (fields := list(_FIELD.finditer(text))):
        return
    names = {each[1] for each in fields}
    written = module.segment(string)
    if "{{" in written or _ABOUT_TEMPLATES.search(_FIELD.sub("", text)):
        return
    if _is_message(module, string, names):
        is_meant = all(bindings_of(module, string, name) for name in names)
    else:
        function = module.enclosing_function(string)
        statement = module.enclosing_statement(string)
        is_meant = (
            function is not None
            and not _ABOUT_TEMPLATES.search(module.lines[statement.lineno - 1])
            and (string is parent or _is_key(module, string))
            and all(visible(module, string, name) for name in names)
            and not _FILLS_IN.search(module.segment(function))
        )
    if is_meant:
        is_one_piece = string is constant and written[1:-1] == text and written[0] not in text
        is_simple = is_one_piece and not re.search("[{}]", _FIELD.sub("", text))
        yield Slip(
            "RUF027",
            string,
            f"{code(fields[0][0])} is not filled in, since its string lacks the `f`.",
            f"{code(fields[0][1])} is defined here, but the braces are kept as text.",
            "Put `f` before each piece of the string that has a field.",
            replacement=f"f{written}" if is_simple else None,
            group="Strings lack their `f`.",
            line=string.lineno + written.partition(fields[0][0])[0].count("\n"),
        )


def _is_message(module: Module, string: ast.expr, names: set[str]) -> bool:
    match parent := module.parent(string):
        case ast.BinOp(op=ast.Add()):
            return _is_message(module, parent, names)
        case ast.Call(keywords=keywords):  # loguru fills fields in from keywords
            is_filled = any(each.arg is None or each.arg in names for each in keywords)
            return bool(_SHOWS.fullmatch(called_name(parent))) and not is_filled
    return isinstance(parent, ast.Assert) and parent.msg is string


def _is_key(module: Module, string: ast.expr) -> bool:
    """Whether it names an item, an attribute or a file."""
    match module.parent(string):
        case ast.Subscript() | ast.BinOp(op=ast.Div()):
            return True
        case ast.Call(callee):
            return dotted_name(callee) in _LOOKS_UP
    return False


def _lacks_space(module: Module, string: ast.expr) -> Iterator[Slip]:
    """In a command line that is written one flag to a line."""
    parent = module.parent(string) if string.lineno != string.end_lineno else None
    if parent is None or isinstance(parent, ast.JoinedStr | ast.FormattedValue | ast.Expr):
        return
    text = literal_text(string) or ""
    glued = _GLUED_FLAG.search(module.segment(string)) if " " in text else None
    if glued and re.search(rf"\S{glued[1]}", text):
        yield Slip(
            "glued-flag",
            string,
            f"{code(glued[1])} is glued to the word before it.",
            "The two strings are joined with no space, so the flag is not seen.",
            "End the string before it with a space, or in a list with a comma.",
            line=string.lineno + glued.string.count("\n", 0, glued.start()),
        )


def _strips_affix(module: Module, call: ast.Call) -> Iterator[Slip]:
    name = called_name(call)
    if name in ("lstrip", "rstrip", "strip") and len(call.args) == 1:
        affix = string_value(call.args[0]) or ""
        if _AFFIX.fullmatch(affix):
            is_suffix = name == "rstrip" or (name == "strip" and not affix[0].isalpha())
            yield Slip(
                "B005",
                call,
                f"`{name}({affix!r})` takes a set of characters, and not a word.",
                f"{shown(module, call)} also removes the neighbouring letters that are in the set.",
                f"Use `{'removesuffix' if is_suffix else 'removeprefix'}`.",
            )
