"""Which findings have one cause, whatever their rules and severities."""

import re
from collections.abc import Sequence

from reviewbot.model import Finding
from reviewbot.prose import code, listing
from reviewbot.render.coverage import LINT_RULES

# Their symbols end in the name of a key, flag or field.
_SETTING_RULES = ("broken-override", "config-key", "unknown-flag")
_FIELD_RULE = "missing-attribute"


def causes_of(findings: Sequence[Finding]) -> list[object]:
    """One for each. Groups that are left stale by a setting of one name share theirs."""
    settings = {_setting(each) for each in findings if each.rule in _SETTING_RULES} - {None}
    joined: dict[object, object] = {}

    def root(cause: object) -> object:
        while cause in joined:
            cause = joined[cause]
        return cause

    for each in (each for each in findings if _setting(each) in settings):
        own, shared = root(_group(each)), root((_setting(each), each.at_merge))
        if own != shared:
            joined[own] = shared
    return [root(_group(each)) for each in findings]


def sentence_for(findings: Sequence[Finding]) -> str:
    """For several with one cause."""
    names = [code(name) for name in dict.fromkeys(map(_setting, findings)) if name]
    if not names or len(set(map(_group, findings))) == 1:
        return findings[0].group or findings[0].summary
    return f"The change to {listing(names, 3)} is not carried through to every use."


def _group(finding: Finding) -> object:
    return LINT_RULES if finding.rule in LINT_RULES else finding.group or id(finding)


def _setting(finding: Finding) -> str | None:
    if finding.origin != "made-stale" or finding.rule not in (*_SETTING_RULES, _FIELD_RULE):
        return None
    names: list[str] = re.findall(r"\w[\w-]*", finding.symbol)
    return names[-1].replace("-", "_") if names else None
