"""The report as SARIF 2.1.0, with every property that GitHub code scanning requires."""

import re
from collections.abc import Iterator
from itertools import groupby
from typing import Any
from urllib.parse import quote

from reviewbot.model import Action, Edit, Finding, Place, Report, Waived
from reviewbot.prose import code, split_lines
from reviewbot.render import coverage, links, outline
from reviewbot.render.escape import printable
from reviewbot.render.json import json_text
from reviewbot.render.outline import Topic
from reviewbot.render.runs import run_line

_Object = dict[str, Any]
_SCHEMA = (
    "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
)
_LEVELS = {"blocker": "error", "warning": "warning", "note": "note"}
_SUPPRESSIONS = {
    "comment": "inSource",
    "trailer": "external",
    "dismissal": "external",
    "linter": "inSource",
}
_ROOT = "%SRCROOT%"
# Code scanning rejects a result with no file, and a title or a description is in none.
_NO_FILE = "pull-request"


def render_sarif(report: Report, version: str) -> str:
    """`version` is reviewbot's own."""
    results = [
        *(_result(report, finding) for finding in report.findings),
        *(_waived(report, each) for each in report.waived),
    ]
    tried = (report.checked, report.not_checked, report.not_applicable)
    rules = sorted({each.rule for some in tried for each in some} | {r["ruleId"] for r in results})
    run = {
        "tool": {
            "driver": {"name": "reviewbot", "version": version, "rules": [*map(_rule, rules)]}
        },
        "originalUriBaseIds": {_ROOT: {"description": {"text": "The root of the repository."}}},
        "invocations": [
            {
                "executionSuccessful": not report.is_incomplete
                and all(run.status != "error" for run in report.runs),
                "toolExecutionNotifications": list(_notifications(report)),
            }
        ],
        "results": [result | {"ruleIndex": rules.index(result["ruleId"])} for result in results],
        "properties": {"base": report.base, "head": report.head},
    }
    return json_text({"$schema": _SCHEMA, "version": "2.1.0", "runs": [run]})


def _rule(rule: str) -> _Object:
    return {
        "id": rule,
        "shortDescription": {"text": rule.replace("-", " ").capitalize()},
        "fullDescription": {"text": f"What reviewbot's rule {code(rule)} found in a change."},
        "help": {"text": f"{code(f'reviewbot rules {rule}')} prints the manual of this rule."},
    }


def _result(report: Report, finding: Finding) -> _Object:
    topic = Topic([finding])
    lines = [_literal(finding.summary), f"{topic.origin}."]
    related: list[_Object] = []
    for number, step in enumerate(topic.evidence, 1):
        lines.append(f"{number}. {_literal(step.text)}")
        if (place := step.place) is None:
            continue
        if _is_in_head(report, place):
            related.append({"id": number, **_location(place), "message": _message(step.text)})
        # Code scanning shows a related location only where the message links to its id.
        target = number if _is_in_head(report, place) else links.permalink(report, place)
        label = _literal(links.label(place) + links.version(report, place))
        lines[-1] += f" ([{label}]({target}))" if target else f" ({label})"
    for action in finding.actions:
        command = f" Run: {action.command}" if action.command else ""
        lines.append(_literal(f"Fix: {action.text}{command}"))
    fixes = [_fix(action) for action in dict.fromkeys(finding.actions) if action.edits]
    return {
        "ruleId": finding.rule,
        "level": _LEVELS[finding.severity],
        "message": {"text": "\n".join(lines)},
        "locations": [_location(Place(path=finding.path or _NO_FILE, line=finding.line))],
        # Code scanning reads this key alone.
        "partialFingerprints": {"primaryLocationLineHash": f"{finding.fingerprint}:1"},
        "relatedLocations": related,
        "fixes": fixes,
        "suppressions": [],
        "properties": {"severity": finding.severity, "origin": finding.origin},
    }


def _waived(report: Report, waived: Waived) -> _Object:
    result = _result(report, waived.finding)
    suppression: _Object = {
        "kind": _SUPPRESSIONS[waived.source],
        "status": "accepted",
        "justification": printable(waived.reason),
    }
    if _is_in_head(report, waived.place):
        suppression["location"] = _location(waived.place)
    # Code scanning ignores suppressions, so the level and the message must tell as well.
    notice = _literal(
        f"Waived by {outline.WAIVERS[waived.source]} at {links.label(waived.place)}: "
    )
    text = f"{result['message']['text']}\n{notice}{_literal(waived.reason)}"
    return result | {"level": "note", "message": {"text": text}, "suppressions": [suppression]}


def _notifications(report: Report) -> Iterator[_Object]:
    for gap in report.not_checked:
        yield {
            "level": "error" if gap.blocks else "warning",
            "message": _message(f"Not checked: {coverage.why_not_checked(gap)}"),
            "associatedRule": {"id": gap.rule},
            "locations": [_location(Place(path=gap.path))] if gap.path else [],
        }
    for idle in report.not_applicable:
        message = _message(f"Not run, as {idle.reason}.")
        yield {"level": "note", "message": message, "associatedRule": {"id": idle.rule}}
    for run in report.runs:
        level = "error" if run.status == "error" else "note"
        yield {"level": level, "message": _message(run_line(run))}
    for line in coverage.model_usage(report):
        yield {"level": "note", "message": _message(line)}


def _fix(action: Action) -> _Object:
    edits = sorted(action.edits, key=lambda edit: (edit.path, edit.line))
    changes = [
        {"artifactLocation": _artifact(path), "replacements": [*map(_replacement, in_file)]}
        for path, in_file in groupby(edits, key=lambda edit: edit.path)
    ]
    return {"description": _message(action.text), "artifactChanges": changes}


def _replacement(edit: Edit) -> _Object:
    following = edit.line + len(split_lines(edit.old))
    end = {"endLine": following, "endColumn": 1}
    if edit.old and not edit.old.endswith("\n"):  # no line follows; the region ends with the last
        end = {"endLine": following - 1}
    return {
        "deletedRegion": {"startLine": edit.line, "startColumn": 1, **end},
        "insertedContent": {"text": edit.new},
    }


def _is_in_head(report: Report, place: Place) -> bool:
    """A location is read against the head, so it cannot stand for any other version of a file."""
    is_foreign = place.submodule or place.repository_url
    return bool(place.path) and not is_foreign and place.commit in (None, report.head)


def _location(place: Place) -> _Object:
    start = place.line or 1  # code scanning needs a line, even for a whole file
    region = {"startLine": start, "endLine": place.end_line or start}
    return {"physicalLocation": {"artifactLocation": _artifact(place.path or ""), "region": region}}


def _artifact(path: str) -> _Object:
    return {"uri": quote(path, errors="surrogateescape"), "uriBaseId": _ROOT}


def _message(text: str) -> _Object:
    return {"text": _literal(text)}


def _literal(text: str) -> str:
    """Even in a plain message, brackets make a link and braces a placeholder."""
    return re.sub(r"[{}]", r"\g<0>\g<0>", re.sub(r"[\\\[\]]", r"\\\g<0>", printable(text)))
