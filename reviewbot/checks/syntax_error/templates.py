"""Files that are filled in before anything parses them."""

import posixpath
import re
from collections.abc import Iterator

from reviewbot.checks.syntax_error.sources import Language, Source, error_in
from reviewbot.errors import Malformed
from reviewbot.lang.locations import folders_above

# Jinja, Go and ERB. A statement that opens inside quotes is data, such as a chat template.
_STATEMENT = r"\{%.{0,500}?(?:%\}|$)|\{#[\s-].{0,500}?#\}|^\{#.{0,500}|<%[^=].{0,500}?%>"
_STATEMENTS = re.compile(rf"""({_STATEMENT})|"[^"\n]{{0,2000}}"|'[^'\n]{{0,2000}}'""", re.MULTILINE)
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


def is_template(source: Source, error: Malformed, *, parsed_before: bool) -> bool:
    """Whether the error is a placeholder: with those filled in, the parser gets further."""
    if source.undecodable or source.path.startswith(".github/workflows/"):
        return False
    if _is_among_templates(source):
        return True
    line = error.line or 1
    near = _lines_up_to(source.text, line)
    if any(_STATEMENTS.findall("".join(near[-1:]))):
        return True
    # A stray `$x` or `{x}` in a working module is a slip.
    is_module = parsed_before and source.language == "Python"
    placeholder = _VALUE if is_module else _PLACEHOLDERS[source.language]
    for text in dict.fromkeys(_filled_in(source, placeholder)):
        if text != source.text:
            after = error_in(source._replace(text=text))
            if after is None or ((after.line or 0) > line and _lines_up_to(text, line) != near):
                return True
    return False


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


def _filled_in(source: Source, placeholder: str) -> Iterator[str]:
    """Guesses at the result. Every line stays where it was."""
    value = "_" if source.language == "Python" else "1"
    text = _STATEMENTS.sub(lambda found: "" if found[1] else found[0], source.text)
    yield re.sub(f"(?m){placeholder}", value, text)
    # Alone on its line, one may stand for any number of lines.
    emptied = re.sub(rf"(?m)^[ \t]*(?:{placeholder})[ \t]*$", "", text)
    yield re.sub(f"(?m){placeholder}", value, emptied)
    if source.language == "JSON" and re.search(_FIELD, text):  # for `str.format`
        yield re.sub(_FIELD, value, text).replace("{{", "{").replace("}}", "}")
