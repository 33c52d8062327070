"""What became of one rule or stage, however its work ended."""

import heapq
import traceback
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from reviewbot.config import RuleOptions
from reviewbot.errors import Damaged, Failure, PastLimit, ReviewError, Unreadable, is_debugging
from reviewbot.model import Finding, NotChecked, Severity, fingerprint
from reviewbot.rule import Context, Fault, Reporter, Rule, Turn

_EXCERPT_CHARACTERS = 200


@dataclass(frozen=True)
class Outcome:
    reporter: Reporter
    context: Context  # which holds what it could not check
    faults: list[Fault] = field(default_factory=list)

    @property
    def shown(self) -> list[Fault]:
        return [fault for fault in self.faults if not self.context.is_excluded(fault.path)]

    def record(self, rule: Rule) -> Iterator[Turn]:
        """Run the rule, which waits at each of its turns."""
        progress = self.context.review.progress
        progress(rule.id)
        for each in rule.check(self.context):
            if isinstance(each, Turn):
                yield each
                progress(rule.id)
            else:
                self.faults.append(each)

    def severity_of(self, fault: Fault) -> Severity:
        if fault.is_unsure:
            return "note"
        return (
            self.context.options(RuleOptions).severity or fault.severity or self.reporter.severity
        )

    def finding_of(self, fault: Fault) -> Finding:
        change = self.context.change
        # A rename by the change leaves the finding the same.
        home = fault.path and (change.base_path(fault.path) or fault.path)
        excerpt = None
        if fault.path and fault.line:
            with suppress(Unreadable, IndexError):
                excerpt = change.head.lines(fault.path)[fault.line - 1][:_EXCERPT_CHARACTERS]
        return Finding(
            rule=self.reporter.id,
            severity=self.severity_of(fault),
            path=fault.path,
            line=fault.line,
            symbol=fault.symbol,
            summary=fault.summary,
            origin=fault.origin,
            evidence=tuple(fault.evidence),
            actions=tuple(fault.actions),
            fingerprint=fingerprint(self.reporter.id, home or "", fault.symbol),
            excerpt=excerpt,
            group=fault.group,
            written_by=fault.written_by,
            proof=fault.proof,
            experiment=fault.experiment,
            at_merge=fault.at_merge,
        )


class Said(NamedTuple):
    """An outcome without its review, so that it can pass between processes."""

    faults: list[Fault]
    not_checked: list[NotChecked]
    details: list[str]
    idle_because: str | None
    has_run: bool

    @classmethod
    def of(cls, outcome: Outcome) -> "Said":
        told = outcome.context
        return cls(outcome.faults, told.not_checked, told.details, told.idle_because, told.has_run)

    def as_outcome(self, reporter: Reporter, context: Context) -> Outcome:
        faults, context.not_checked, context.details, context.idle_because, context.has_run = self
        return Outcome(reporter, context, faults)


def take_turns(runs: Iterable[Iterator[Turn]]) -> None:
    """The run whose turn is earliest goes on, so that all are done with a file before the next."""
    for _ in heapq.merge(*runs):
        pass


@contextmanager
def admitting(context: Context) -> Iterator[None]:
    """List whatever stops the work inside, so that it costs no other rule its findings."""
    try:
        yield
    except Unreadable as error:
        where = "" if error.path == "." else f"it stopped at {error.path}: "
        context.skip(None, where + error.reason, error.remedy)
        if isinstance(error, PastLimit):
            context.skip_unreadable(error)
    except Damaged:  # nothing that was read from such a clone can be relied on
        raise
    except (Failure, OSError) as error:
        context.fail(None, str(error))
    except ReviewError as error:
        context.skip(None, str(error))
    except RecursionError:
        context.fail(None, "a file that it reads nests too deeply to follow")
    except MemoryError:
        context.fail(None, "it ran out of memory")
    except Exception as error:
        if is_debugging():
            raise
        frame = traceback.extract_tb(error.__traceback__)[-1]
        context.fail(
            None,
            f"the rule crashed in {Path(frame.filename).name}:{frame.lineno} with {error!r}",
            "This is a bug in the rule. Please report it, with the base and head.",
        )
