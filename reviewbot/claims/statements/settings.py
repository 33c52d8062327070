"""Find "set `a.b: 2048`", "raise `a.b` from 1 to 2" and "enable `x`"."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from reviewbot.claims.document import Block, Sentence
from reviewbot.claims.statements.wording import REACH, outside_instructions, quote

_VERB = re.compile(
    r"(?:^|(?<=[:;\]] )|(?P<joined>(?<=\band )|(?<=, ))"
    r"|\b(?P<subject>(?:this(?: pr| change| commit| patch)?|we|it) ))(?:(?:also|now) )?"
    r"(?:(?P<on>enabl|turn(?=(?:s|ed)? on))|(?P<off>disabl|turn(?=(?:s|ed)? off))"
    r"|set|chang|rais|increas|lower|reduc|decreas|bump|updat|switch)"
    r"(?P<ending>e?[sd]|e)?(?: on| off)? (?:the )?(?:default )?",
    re.I,
)
_KEY = r"(?P<key>(?:--)?[A-Za-z_][\w-]{0,80}(?:\.[A-Za-z_][\w-]{0,80}){0,9})(?![\w(/-]|\.\w)"
_VALUE = r"""\[[^\[\]]{0,200}\]|"[^"]{0,200}"|'[^']{0,200}'|[\w+./-]{0,200}\w(?:,\d{3}){0,4}"""
_ITEM = re.compile(
    rf"(?P<tick>`)?\+{{0,2}}{_KEY}"
    rf"(?:(?P<sign>`?(?: ?= ?|: ?)|`?(?: (?:flag|option|default))?"
    rf"(?: from `?(?P<old>{_VALUE})`?)? to )"
    rf"(?P<own_tick>`)?(?:(?P<first>{_VALUE})`? ?(?:\u2192|->) ?`?)?"
    rf"(?P<value>{_VALUE}))?(?P<closed>`)?"
)
# With no verb: "`a.b`: 1 -> 2" and "`a.b` is now 2".
_BARE = re.compile(
    rf"`{_KEY}`(?::? `?(?P<old>{_VALUE})`? ?(?:\u2192|->) ?| is now )`?(?P<value>{_VALUE})`?"
)
_NEXT = re.compile(r",? and |, ")
_LITERAL = re.compile(r"true|false|null|none|[-+]?[\d,_]*\.?\d+(e[-+]?\d+)?|[\[\"'].*", re.I)
# What may follow a value that is whole: not a unit, a factor or an alternative.
_VALUE_ENDS = re.compile(r"$|[.,;)](?!\d)| \(| (?:and|in|for|to|on|so|across|as|since|because)\b")
ADVICE = re.compile(
    r"\bto (?:en|dis)able\b|\bto (?:use|turn|activate|opt|get|restore|keep|try|switch|run|revert"
    r"|reproduce|select|choose)\b|\b(?:if|when|unless|you|your|users?|optionally|e\.g)\b",
    re.I,
)
QUALIFIED = re.compile(r"\b(?:if|when|unless|at runtime|automatically|support|temporar\w+)\b", re.I)


@dataclass(frozen=True)
class SettingStatement:
    text: str
    line: int
    key: str
    value: str  # as written; "true" or "false" for a switch
    stated: str  # the value, or for a switch its verb and key
    old: str | None = None
    is_switch: bool = False
    is_imperative: bool = False  # which may also be advice to users
    is_definite: bool = True  # nothing in the wording forbids refuting it


def find_settings(document: Sequence[Block]) -> Iterator[SettingStatement]:
    for sentence in outside_instructions(document):
        for verb in _VERB.finditer(sentence.text):
            yield from _after(verb, sentence)
        yield from _without_verb(sentence)


def _without_verb(sentence: Sentence) -> Iterator[SettingStatement]:
    text = sentence.text
    item = _BARE.match(text)
    if not item or text.endswith("?") or not _LITERAL.fullmatch(item["value"]):
        return
    rest = text[item.end() : item.end() + REACH]
    yield SettingStatement(
        text=quote(text, 0, item.end()),
        line=sentence.line,
        key=item["key"],
        value=item["value"],
        stated=item["value"],
        old=item["old"],
        is_definite=bool(_VALUE_ENDS.match(rest)) and not QUALIFIED.search(rest),
    )


def _after(verb: re.Match[str], sentence: Sentence) -> Iterator[SettingStatement]:
    text, at = sentence.text, verb.end()
    around = text[max(0, verb.start() - REACH) : at + 2 * REACH]
    is_imperative = not verb["subject"] and (verb["ending"] or "e").lower() == "e"
    if text.endswith("?") or (is_imperative and ADVICE.search(around)):
        return
    # After "and" or a comma, the subject may be anything.
    is_own = verb["joined"] is None or bool(_VERB.match(text))
    is_definite = is_own and not QUALIFIED.search(around)
    switch = "true" if verb["on"] else "false" if verb["off"] else None
    while (item := _ITEM.match(text, at)) and (item["tick"] or re.search(r"[._]|^--", item["key"])):
        value, end = item["value"], item.end()
        is_literal = bool(value and (item["closed"] or _LITERAL.fullmatch(value)))
        if value and not is_literal and (switch or item["sign"].endswith(" to ")):
            value, end = None, item.end("key")
        if not (meant := value or switch):
            return
        is_whole = not value or bool(
            is_literal and (item["closed"] or _VALUE_ENDS.match(text, end))
        )
        yield SettingStatement(
            text=quote(text, max(verb.start(), at - REACH), end),
            line=sentence.line,
            key=item["key"],
            value=meant,
            stated=value or f"{verb[0]}{item['key']}",
            old=(item["old"] or item["first"]) if value else None,
            is_switch=not value,
            is_imperative=is_imperative,
            is_definite=is_definite and is_whole,
        )
        if not (joint := _NEXT.match(text, item.end())):
            return
        at = joint.end()
