"""`reviewbot verify`: a review that also runs the jobs."""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from threading import Event

from reviewbot.engine.review import Request, opened, review_change
from reviewbot.errors import ReviewError
from reviewbot.model import Finding, Report, Run, Step
from reviewbot.prose import code
from reviewbot.runs.job import Failure
from reviewbot.runs.loading import read_jobs
from reviewbot.runs.regression import run_test
from reviewbot.runs.rerun import Rerun
from reviewbot.runs.runner import Runner

# The rules whose findings are an exception that a test can raise.
_REPRODUCIBLE = ("path-anchoring", "undefined-name", "broken-import")


def verify(
    request: Request, runner: Runner, names: Sequence[str] = (), cancel: Event | None = None
) -> Report:
    """Run the named jobs, or else all that the change concerns. `cancel` stops them."""
    with opened(request) as (change, configuration, rules):
        if not (jobs := read_jobs(configuration, names)):
            raise ReviewError(
                "the settings declare no [[job]], so there is nothing to run. "
                f"They are {configuration.origin}."
            )
        rerun = Rerun(jobs, runner, cancel or Event(), by_name=bool(names))
        request = replace(request, run_jobs=rerun.check)
        if request.ai:
            from reviewbot.ai.claims import after_reading

            request = replace(
                request, run_jobs=after_reading(rerun.check), run_test=partial(run_test, rerun)
            )
        report = review_change(change, request, configuration, rules)
    findings = tuple(_with_real_error(finding, rerun.failures) for finding in report.findings)
    return report.model_copy(update={"findings": findings})


def _with_real_error(finding: Finding, failures: Sequence[tuple[Run, Failure]]) -> Finding:
    if finding.rule not in _REPRODUCIBLE or finding.path is None:
        return finding
    named = [re.escape(name) for name in re.findall("`([^`]+)`", finding.summary)]
    about = re.compile(rf"(?<!\w)(?:{'|'.join(named)})(?!\w)")
    for run, failure in failures:
        if named and finding.path in failure.traceback and about.search(failure.message):
            text = (
                f"Reproduced: {code(failure.test)} fails with {code(failure.message, limit=300)}."
            )
            proof = Step(text=f"{text} {run.provenance}")
            return finding.model_copy(update={"evidence": (*finding.evidence, proof)})
    return finding
