"""Files that are filled in before anything parses them."""

import posixpath
import re
from collections.abc import Iterator
from contextlib import suppress

from reviewbot.checks.syntax_error.sources import Language, Source, error_in
from reviewbot.errors import Malformed
from reviewbot.lang.locations import folders_above

# Jinja, Go and ERB.
_STATEMENT = r"\{%.{0,500}?(?:%\}|$)|\{#[\s-].{0,500}?#\}|^\{#.{0,500}|<%[^=].{0,500}?%>"
# A statement that opens in a string or a comment is data, such as a chat template. A string that
# is never closed is the error itself.
_QUOTED = r""""[^"\n]*+"?|'[^'\n]{0,2000}'|(?<!\S)#.*"""
_QUOTED_IN_PYTHON = (
    r"""(?P<long>"{3}|'{3})(?s:\\.|(?!(?P=long)).)*+(?P=long)?"""
    r"""|(?P<short>["'])(?:\\[\s\S]|(?!(?P=short)).)*+(?P=short)?|#.*"""
)
_VALUE = r"(?<!\$)\{\{(?:.{1,500}?\}\}|[-/].{0,500})|<%=.{0,500}?%>"
_BLANK_TO_FILL = r"(?<![<\w])<[A-Za-z][^<>\n]{0,100}>|@[A-Z][A-Z\d_]{0,100}@"
_FIELD = r"(?<!\$)\{\w[\w.\[\]]{0,100}\}|%\(\w{1,100}\)[sdfr]|(?<=[:=] )%[sdf]\b"
_VARIABLE = r"\$\{?[A-Za-z_]\w{0,100}(?::?[-=?][^}\n]{0,100}\}|\})?"
# A `${a.b}` in YAML is OmegaConf's, which parses first. envsubst's names are in capitals.
_CAPITALS = r"\$\{[A-Z_][A-Z\d_]{0,100}(?::?[-=?][^}\n]{0,100})?\}"
_PLACEHOLDERS: dict[Language, str] = {
    "Python": f"{_VALUE}|{_BLANK_TO_FILL}|{_FIELD}|{_VARIABLE}",
    "JSON": f"{_VALUE}|{_BLANK_TO_FILL}|{_FIELD}|{_VARIABLE}",
    "TOML": f"{_VALUE}|{_BLANK_TO_FILL}|{_FIELD}|{_VARIABLE}",
    "YAML": rf"{_VALUE}|{_BLANK_TO_FILL}|{_FIELD}|{_CAPITALS}|^\$\w+$",
    "shell": rf"{_VALUE}|(?<==)<[A-Za-z].*|{_BLANK_TO_FILL}",  # `X=<path> (such as /data)`
}


def is_template(source: Source, error: Malformed, before: Source | None) -> bool:
    """Whether the error is a placeholder: with those filled in, the parser gets further.

    `before` is the file as it parsed at the base, if it had the same name there.
    """
    if source.undecodable or source.path.startswith(".github/workflows/"):
        return False
    if _is_among_templates(source) and (not before or re.search(r"\{[{%#]", source.text)):
        return True
    if before and not (_parsed_by_chance(before) or _becomes_a_chart(before, source)):
        return False
    line = error.line or 1
    near = _lines_up_to(source.text, line)
    plain = _outside_strings(source, _STATEMENT, "", source.text)
    if _lines_up_to(plain, line)[-1:] != near[-1:]:
        return True
    for text in dict.fromkeys(_filled_in(source, plain)):
        if text != source.text:
            after = error_in(source._replace(text=text))
            if after is None or ((after.line or 0) > line and _lines_up_to(text, line) != near):
                return True
    return False


def _parsed_by_chance(source: Source) -> bool:
    """A bare `{{ x }}` parses, as a mapping in a mapping or as words, though no reader wants it."""
    if source.language != "YAML":
        return _outside_strings(source, _VALUE, "", source.text) != source.text
    import yaml

    with suppress(yaml.YAMLError):  # only libyaml took it
        for token in yaml.scan(source.text, Loader=yaml.SafeLoader):
            is_mapping = isinstance(token, yaml.FlowMappingStartToken)
            if is_mapping and source.text.startswith("{{", token.start_mark.index):
                return True
    return False


def _becomes_a_chart(before: Source, now: Source) -> bool:
    """A new Jinja block proves nothing, as it may be a chat template that lacks its quotes."""
    is_new = now.language == "YAML" and "{{" not in before.text
    return is_new and bool(re.search(r"\{\{[^{}\n]{0,200}\.(Values|Release|Chart)\.", now.text))


def _outside_strings(source: Source, pattern: str, value: str, text: str) -> str:
    """Replace the matches that open in neither a string nor a comment."""
    quoted = _QUOTED_IN_PYTHON if source.language == "Python" else _QUOTED
    either = f"(?m)(?P<wanted>{pattern})|{quoted}"
    return re.sub(either, lambda found: value if found["wanted"] else found[0], text)


def _lines_up_to(text: str, line: int) -> list[str]:
    """A parser may stop a little after what it could not place."""
    return text.split("\n")[max(line - 3, 0) : line]


def _is_among_templates(source: Source) -> bool:
    """Those of a Helm chart, or of a generator of projects."""
    entries = source.snapshot.entries
    return "{{" in source.path or any(
        posixpath.basename(folder) == "templates"
        and posixpath.join(posixpath.dirname(folder), "Chart.yaml") in entries
        for folder in folders_above(source.path)
    )


def _filled_in(source: Source, text: str) -> Iterator[str]:
    """Guesses at the result. Every line stays where it was."""
    placeholder = _PLACEHOLDERS[source.language]
    # Alone on its line, one may stand for any number of lines.
    emptied = re.sub(rf"(?m)^[ \t]*(?:{placeholder})[ \t]*$", "", text)
    for each in (text, emptied):
        if source.language == "Python":
            yield _outside_strings(source, placeholder, "_", each)
        else:
            yield re.sub(f"(?m){placeholder}", "1", each)
    if source.language == "JSON" and re.search(_FIELD, text):  # for `str.format`
        yield re.sub(_FIELD, "1", text).replace("{{", "{").replace("}}", "}")
