"""The report for programs."""

import json

from reviewbot.model import Frozen


def render_json(report: Frozen) -> str:
    # ASCII escapes carry file names that are not UTF-8, and keep control codes off a terminal.
    return json.dumps(report.model_dump(by_alias=True), indent=2).replace("##[", "##\\u005b") + "\n"
