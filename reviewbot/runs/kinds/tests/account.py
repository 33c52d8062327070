"""Put a trial of tests into words: its summary, its table, its gaps and its evidence."""

from collections import Counter, defaultdict
from collections.abc import Iterator

from reviewbot.model import Step, TestedFile
from reviewbot.prose import code, listing
from reviewbot.rule import step
from reviewbot.runs.exercised import changed_statements
from reviewbot.runs.kinds.tests.affected import users_of_files
from reviewbot.runs.kinds.tests.lacks import lack_in
from reviewbot.runs.kinds.tests.record import TestId
from reviewbot.runs.kinds.tests.trial import REPEAT, Trial

_KINDS = ("passed", "failed", "failed at the base too", "flaky", "could not run", "skipped")
_UNSETTLED, _LEFT = "failed with the cause unknown", "left out"


def tallies(trial: Trial) -> dict[str, Counter[str]]:
    """By file, nearest first. A file that was never collected has none."""
    kinds: dict[TestId, str] = {test: case.status for test, case in trial.head.cases.items()}
    kinds |= dict.fromkeys(trial.shared, "failed at the base too")
    kinds |= dict.fromkeys(trial.flaky, "flaky")
    kinds |= dict.fromkeys(trial.lacking, "could not run")
    kinds |= dict.fromkeys(trial.unsettled, _UNSETTLED)
    kinds |= dict.fromkeys((test for test in trial.head.left if test.name), _LEFT)
    by_file: dict[str, Counter[str]] = defaultdict(Counter)
    for test, kind in kinds.items():
        by_file[test.path][kind] += 1
    begun = {test.path for test in trial.head.cases}
    return {path: by_file[path] for path in (each.path for each in trial.chosen) if path in begun}


def total_of(trial: Trial) -> Counter[str]:
    return sum(tallies(trial).values(), Counter())


def counts(tally: Counter[str]) -> str:
    return ", ".join(f"{tally[k]} {k}" for k in (*_KINDS, _UNSETTLED, _LEFT) if tally[k])


def table(trial: Trial) -> Iterator[TestedFile]:
    causes = {each.path: each.cause for each in trial.chosen}
    lacks = {test.path: lack for test, lack in lacks_of(trial).items()}
    for path, tally in tallies(trial).items():
        result = counts(tally) + (f"; it needs {lacks[path]}" if path in lacks else "")
        yield TestedFile(path=path, result=result, passed=tally["passed"], chosen_for=causes[path])


def left_out(trial: Trial) -> list[str]:
    """The files with a test that the time did not reach."""
    paths = {test.path for test in trial.head.left}
    return [each.path for each in trial.chosen if each.path in paths]


def out_of_reach(trial: Trial) -> Iterator[str]:
    """The changed files whose nearest tests mostly did not run here, though they may in CI."""
    users, by_file = trial.review.once(users_of_files), tallies(trial)
    for path in trial.review.once(changed_statements):
        own = [each.path for each in trial.chosen if users.get(path, {}).get(each.path) == 1]
        own = own or [each.path for each in trial.chosen if each.cause == path][:1]
        results = [by_file.get(each, Counter()) for each in own]
        total = sum(results, Counter[str]())
        if not all(map(_ran, results)) or 2 * _ran(total) < total.total():
            yield path


def _ran(tally: Counter[str]) -> int:
    return tally["passed"] + tally["failed"] + tally["flaky"]


def lacks_of(trial: Trial) -> dict[TestId, str]:
    """With the files that skip themselves for a missing package."""
    head, found = trial.head, dict(trial.lacking)
    for test in (each for each in head.having("skipped") if not each.name):
        if lack := lack_in(trial.review, head.cases[test], is_new=True):
            found[test] = lack
    return found


def lack_sentences(trial: Trial) -> list[str]:
    files: dict[str, dict[str, None]] = defaultdict(dict)
    for test, lack in lacks_of(trial).items():
        files[lack][code(test.path)] = None
    return [
        f"The environment lacks {lack}, so tests in {listing([*paths], 2)} could not run."
        for lack, paths in sorted(files.items(), key=lambda each: -len(each[1]))
    ]


def old_failures(trial: Trial) -> list[str]:
    """They are only counted, but for one that hangs or dies, or explains why nothing passed."""
    has_passes = bool(trial.head.having("passed"))
    told = [t for t in trial.shared if not has_passes or trial.head.cases[t].is_sudden]
    return [f"At the base too, {error_of(trial, test)}." for test in told[:1]]


def error_of(trial: Trial, test: TestId) -> str:
    return f"{code(test)}: {trial.head.cases[test].error}"


def doubts(trial: Trial) -> Iterator[tuple[str, str]]:
    """The failures that are neither blamed nor cleared, each with its file."""
    for test in trial.flaky:
        why = "is flaky, or depends on the tests before it: it did not fail every time"
        yield test.path, f"{code(test)} {why}. It gave {trial.head.cases[test].error}"
    for test, why in trial.unsettled.items():
        yield test.path, f"{error_of(trial, test)}. {why}"


def idle_files(trial: Trial) -> Iterator[tuple[str, str]]:
    """Those in which no test passed and none is blamed or doubted, each with the reason."""
    told = {test.path for test in (*trial.broken, *trial.new, *trial.flaky, *trial.unsettled)}
    lacks = {test.path: lack for test, lack in lacks_of(trial).items()}
    for path, tally in tallies(trial).items():
        if tally["passed"] or path in told:
            continue
        if path in lacks:
            yield path, f"its tests could not run, since the environment lacks {lacks[path]}"
        else:
            kinds = ", ".join(kind for kind in (*_KINDS, _LEFT) if tally[kind])
            yield path, f"none of its tests passed ({kinds})"


def evidence(trial: Trial, test: TestId) -> Iterator[Step]:
    """For a failure that is blamed on the change."""
    head, runs = trial.review.change.head, trial.rounds[test]
    how = "The base does not run it"
    if test in trial.broken:
        how = f"It passed {runs} of {runs} times at the base"
    text = f"{how}, and it failed {runs + 1} of {runs + 1} times at the head."
    yield step(text, head, test.path, line_in_test(trial, test))
    if found := _changed_line(trial, test):
        path, line, relation = found
        source = code("".join(head.lines(path)[line - 1 : line]))
        yield step(f"{relation}: {source}", head, path, line)


def line_in_test(trial: Trial, test: TestId) -> int | None:
    lines = (line for path, line in trial.head.cases[test].frames if path == test.path)
    size = len(trial.review.change.head.lines(test.path))
    return next((line for line in lines if 0 < line <= size), None)


def _changed_line(trial: Trial, test: TestId) -> tuple[str, int, str] | None:
    change, changed = trial.review.change, trial.review.once(changed_statements)
    for path, line in reversed(trial.head.cases[test].frames):
        if any(line in each.span for each in changed.get(path, ())):
            return path, line, "The error passes through this changed line"
    cause = next((each.cause for each in trial.chosen if each.path == test.path), "")
    traces = (r.trace for name, r in trial.results.items() if name.startswith(REPEAT) and r.trace)
    ran = [
        (not each.function, path != cause, each.proof != each.span, path, each.span.start)
        for trace in traces
        for path, statements in changed.items()
        for each in statements
        if each.has_run(trace.lines.get(path, ()))
    ]
    if ran:
        *_, path, line = min(ran)
        return path, line, "The failing tests run this changed line"
    file = change.by_new_path.get(cause)
    if file and file.new_file and cause != test.path and (added := change.added_lines(file)):
        return cause, min(added), "This is the change that is nearest to it"
    return None
