"""Take out of a description what its author does not claim, and the markup around the rest."""

import html
import re

# A mark in a code span is only being talked about.
_COMMENT_MARK = re.compile(r"(?<!`)<!--|-->")
_BOT_COMMENT = re.compile(
    r"auto-?generated|coderabbit|greptile|cursor_summary|ellipsis|sourcery|cubic", re.I
)
_CLOSES = re.compile(r"^\s*(/|end\b)", re.I)
_FULL_WIDTH = str.maketrans("\uff08\uff09\uff05\uff0b\uff1a\uff5e\u2715", "()%+:~\u00d7")
_CODE = re.compile(r"(`[^`]{1,1000}`)")
_IN_A_NUMBER = re.compile(r"(?<=\d)[\u00a0\u2007\u2009](?=\d{3}(?!\d))")
_SPACES = re.compile(r"(?:[ \u00a0\u2007\u2009]|(?<!\d)\u202f|\u202f(?!\d))+")
_INLINE = [
    (
        re.compile(r"!\[[^\[\]]{0,300}\]\([^()]{0,2000}\)|\[\^[^\[\]]{1,20}\]"),
        "",
    ),  # image, footnote
    (re.compile(r"\[([^\[\]]{0,300})\]\([^()]{0,2000}\)"), r"\1"),
    (re.compile(r"~~[^~]{1,1000}~~|<(del|s|sup|strike)>[^<]{0,1000}</\1>", re.I), ""),
    (re.compile(r"^([^*]{1,160}?)\\?\*$"), "\\1\u2020"),  # a footnote's star is no emphasis
    (re.compile(r"<br ?/?>", re.I), " "),
    (re.compile(r"(?<=\d)\*\*(?=\d)"), "^"),
    (re.compile(r"</?[A-Za-z][A-Za-z0-9]{0,15}(?: [^<>]{0,1000})?/?>"), ""),
    (
        re.compile(
            r"\*\*|(?<!\w)__|__(?!\w)|(?<![\w)*])\*(?=\S)|(?<=\S)\*(?![\w(])|(?<![\w\\])_(?=\S)|(?<=[^\s\\])_(?!\w)"
        ),
        "",
    ),
    (re.compile(r"\\([^\w\s]|_)"), r"\1"),
    (re.compile(r"\+/?-(?= ?\d)|\$?\\pm\b\$?"), "\u00b1"),
    (re.compile(r"\$?\\times\b\$?"), "\u00d7"),
    (re.compile(r"\$?\\approx\b\$?"), "\u2248"),
    (re.compile(r"\$?\\Delta\b\$?"), "\u0394"),
    (
        re.compile(
            r"\$?\\(?:rightarrow|to)\b\$?|-{1,2}>|=>|[\u21d2\u27f6\u279c\u2794\u27a1]\ufe0f?"
        ),
        "\u2192",
    ),
]


def without_comments(text: str) -> str:
    """Blank template comments, and what bots put between theirs. Line numbers stay."""
    kept: list[str] = []
    position = 0
    for start, end in _hidden(text):
        kept += [text[position:start], "\n" * text.count("\n", start, end)]
        position = end
    return "".join([*kept, text[position:]])


def _hidden(text: str) -> list[tuple[int, int]]:
    """A bot's text needs both of its comments: a template may mention a bot in passing."""
    spans: list[tuple[int, int]] = []
    opened = None
    bots: list[int] = []  # the spans that may open a bot's text
    for mark in _COMMENT_MARK.finditer(text):
        if mark[0] == "<!--" and opened is None:
            opened = mark.start()
        elif mark[0] == "-->" and opened is not None:
            comment = text[opened + 4 : mark.start()]
            if _BOT_COMMENT.search(comment) and not _CLOSES.match(comment[:40]):
                bots.append(len(spans))
            elif _BOT_COMMENT.search(comment) and bots:
                first = bots.pop()
                opened = spans[first][0]
                del spans[first:]
            spans.append((opened, mark.end()))
            opened = None
    return spans


def plain(markdown: str) -> str:
    """One line with no markup but code spans, and every arrow as U+2192."""
    pieces = _CODE.split(re.sub(r"[ \t\n\u200b]+", " ", markdown.translate(_FULL_WIDTH)))
    for index in range(0, len(pieces), 2):
        piece = pieces[index].replace("&gt;", ">")
        for pattern, replacement in _INLINE:
            piece = pattern.sub(replacement, piece)
        pieces[index] = re.sub(r"&#?\w{1,10};", lambda match: html.unescape(match[0]), piece)
    return _SPACES.sub(" ", _IN_A_NUMBER.sub("\u202f", "".join(pieces))).strip()
