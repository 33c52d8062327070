"""A small project with tests, verified with no settings."""

from tests.runs.jobs import job, verify_change

SCALE = "def scale(x):\n    return 2 * x\n"
TEST = "from lib.scale import scale\n\n\ndef test_doubles():\n    assert scale(2) == 4\n"
PROJECT = {"lib/__init__.py": "", "lib/scale.py": SCALE, "tests/test_scale.py": TEST}
EDITED = {"lib/scale.py": "def scale(x):\n    return x + x\n"}
BROKEN = {"lib/scale.py": "def scale(x):\n    return 3 * x\n"}
# The plug-ins of our own environment would only slow each start.
NO_PLUG_INS = {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}


def suite_job(**keys):
    return job("tests", "tests", **{"command": None, "env": NO_PLUG_INS} | keys)


def verify_project(repo, base, head, **options):
    defaults = {"select": ["claim", "unproven-fix", "untested-lines"]}
    return verify_change(repo, suite_job() | PROJECT | base, head, **defaults | options)


def by_rule(report):
    return {finding.rule: finding for finding in report.findings}


def table(report):
    return {row.path: row.result for row in report.runs[0].tests}
