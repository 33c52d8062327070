"""Each kind of disagreement, from what the change does to configs and to Python."""

from collections.abc import Iterator

from reviewbot.checks.config_key import fields, needs, references, targets
from reviewbot.checks.config_key.configs import config_edits
from reviewbot.checks.config_key.definitions import Altered
from reviewbot.checks.config_key.suspects import Written, new_reads
from reviewbot.rule import Context, Fault, Round, Turn


def faults(context: Context) -> Iterator[Fault | Turn]:
    edits = config_edits(context)
    yield from references.faults(context, edits)
    if context.head.files(".py"):
        altered, written = Altered(), list[Written]()
        for file in context.change.changed(".py"):
            yield Turn(Round.EDITS, file.path)
            altered.add(context, file)
            written += (Written(file, s.read, s.other_names) for s in new_reads(context, file))
        yield from targets.faults(context, edits, altered)
        yield from fields.faults(context, edits, altered)
        yield from needs.faults(context, edits, written)
