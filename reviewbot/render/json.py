"""The report for programs."""

import json

from reviewbot.model import Frozen


def render_json(report: Frozen) -> str:
    return json_text(report.model_dump(by_alias=True))


def json_text(document: object) -> str:
    # ASCII escapes carry file names that are not UTF-8, and keep control codes off a terminal.
    # A CI runner takes `##[` for a command anywhere in a log.
    return json.dumps(document, indent=2).replace("##[", "##\\u005b") + "\n"
