"""Hide credentials of known shapes in text that is about to leave."""

import re

MASK = "[masked]"
_KEY_BLOCK = re.compile(
    r"(-----BEGIN [A-Z ]{0,30}PRIVATE KEY[A-Z ]{0,10}-----)"
    # To its end line; without one, for as long as it looks like a key.
    r"((?:(?!-----).){1,20000}(?=-----END )|(?:\s*[A-Za-z0-9+/=]{40,})*)",
    re.DOTALL,
)
# Only what looks like base64 is hidden there, so that two such lines cannot hide code between them.
_BASE64 = r"(?:[A-Za-z0-9+/]|\\/)"  # JSON may escape a slash
_KEY_TEXT = re.compile(
    r"(?<!\\)(?:"  # the `n` of an escaped newline is none of it
    rf"{_BASE64}{{40,}}"
    rf"|(?={_BASE64}{{0,39}}[0-9+])(?={_BASE64}{{0,39}}[A-Z]){_BASE64}{{16,}}"  # narrow lines
    r")={0,2}"
)
# The short last piece. It has its line to itself, and is no plain word such as `return`.
_KEY_END = re.compile(
    rf"^((?:{re.escape(MASK)}|\\[rn]|b?[\"']|[ \t#+*>,\\])*+)(?![a-z/]+(?![A-Za-z0-9+/=]))"
    rf"{_BASE64}{{2,39}}={{0,2}}(?=(?:\\[rn]|[\s=\"'#+,\\]){{0,200}}+\Z)",
    re.MULTILINE,
)
_NAME = r"(?:secret|password|passwd|token|(?:api|access|account|secret|private)[_-]?key)"
_GIVEN = r"['\"]?\]?(?: {0,3}[:=]|: [\w\[\] |]{1,30}=) {0,3}"  # perhaps after a type
# Where a pattern has a group, that part stays, to show what was there.
_SHAPES = re.compile(
    "|".join(
        [
            r"\b(?:gh[opsur]|github_pat)_[\w.-]{16,}",
            r"\b(?:sk-|glpat-|nvapi-|xox[abeprs]-|pypi-AgE)(?=[\w-]{0,60}\d)[\w-]{20,}",
            r"\b(?:hf|npm|[sr]k_live)_[A-Za-z0-9]{24,}\b",
            r"\bwandb_v1_\w{30,}",
            r"(\bwandb[ .]login\b[^\n]{1,40}?)\b[0-9a-f]{40}\b",
            r"\b(?:AKIA|ASIA)[A-Z0-9]{16}\b",
            r"\bAIza[\w-]{35}",
            r"(?<![\w-])eyJ[\w-]{4,4000}\.[\w-]{4,8000}\.[\w-]+",
            r"(hooks\.slack\.com/services/)[\w/]+",
            r"(://[^/\s:@]{0,200}:)(?![$<{%])[^/\s'\"`;|]{1,500}(?=@)",
            r"(\b(?:Bearer|Basic) )(?=[\w.+/=-]{0,60}\d)[\w.+/=-]{16,}",
            # A value with letters and digits, given to a name that says what it is.
            rf"((?:(?i:{_NAME}){_GIVEN}|--[a-z-]{{0,20}}{_NAME} )['\"]?)"
            r"(?=[\w+/=-]{0,60}\d)(?=[\w+/=-]{0,60}[A-Za-z])(?![a-z0-9]+_[a-z])"
            r"[\w+/=-]{16,}+(?![.(\[])",
            r"((?i:password|passwd)['\"]?\]? {0,3}[:=] {0,3}['\"])"
            r"(?![$<{%\[])[^'\"\s]{6,200}(?=['\"])",
        ]
    ),
    re.ASCII,
)
_RUNS = re.compile(
    r"\$[({]|`|\{[^}]*\("  # in a shell's string, or an f-string
    # Between two strings, where the quote before it closes the first.
    r"|[\w)\]]\(.*\)|(?:[;|]|&&|^[&>])[A-Za-z./~]{2}|^[+%,].*[+,]$"
)
_ATTRIBUTE = re.compile(r"(?:\.[a-z_]{2,30}){1,5}\Z")
_CALLEE = re.compile(r"[-+/=.][a-z_]{2,30}\Z")
_CALL = re.compile(r"[ \t]*\(")


def masked(text: str) -> str:
    """Every line keeps its number."""
    text = _KEY_BLOCK.sub(lambda match: match[1] + _hidden_key(match[2]), text)
    return _SHAPES.sub(_hidden, text)


def _hidden_key(text: str) -> str:
    return _KEY_END.sub(lambda match: match[1] + MASK, _KEY_TEXT.sub(MASK, text))


def _hidden(match: re.Match[str]) -> str:
    """What would run is no credential, and must not be hidden from a reviewer."""
    kept = match[match.lastindex] if match.lastindex else ""
    value = match[0][len(kept) :]
    if match.string.startswith("(", match.end()) or _RUNS.search(value):
        return match[0]
    # Only a name at its end stays, since a remark in brackets may follow a real credential.
    name = _CALLEE.search(value) if _CALL.match(match.string, match.end()) else None
    name = name or (None if kept else _ATTRIBUTE.search(value))
    return kept + MASK + (name[0] if name else "")
