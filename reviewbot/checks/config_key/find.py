"""Each kind of disagreement, from what the change does to configs and to Python."""

from collections.abc import Iterator

from reviewbot.checks.config_key import fields, needs, references, targets
from reviewbot.checks.config_key.configs import config_edits
from reviewbot.checks.config_key.definitions import python_edits
from reviewbot.rule import Context, Fault


def faults(context: Context) -> Iterator[Fault]:
    edits = config_edits(context)
    yield from references.faults(context, edits)
    if context.head.files(".py"):
        altered = python_edits(context)
        yield from targets.faults(context, edits, altered)
        yield from fields.faults(context, edits, altered)
        yield from needs.faults(context, edits)
