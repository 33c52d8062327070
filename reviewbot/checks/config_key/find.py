"""Each kind of disagreement, from what the change does to configs and to Python."""

from collections.abc import Iterator, Sequence

from reviewbot.checks.config_key.definitions import Altered
from reviewbot.checks.config_key.new_reads import Written, written_in
from reviewbot.lang.data.recipes import YAML_SUFFIXES
from reviewbot.rule import Context, Fault, Round, Turn


def faults(context: Context) -> Iterator[Fault | Turn]:
    altered, written = Altered(), []
    for file in context.change.changed(".py"):
        yield Turn(Round.EDITS, file.path)
        altered.add(context, file)
        written += written_in(context, file)
    if altered.pieces or written or context.change.changed(*YAML_SUFFIXES):
        yield from _against_configs(context, altered, written)


def _against_configs(
    context: Context, altered: Altered, written: Sequence[Written]
) -> Iterator[Fault]:
    from reviewbot.checks.config_key import fields, needs, references, targets
    from reviewbot.checks.config_key.configs import config_edits

    edits = config_edits(context)
    yield from references.faults(context, edits)
    if context.head.files(".py"):
        yield from targets.faults(context, edits, altered)
        yield from fields.faults(context, edits, altered)
        yield from needs.faults(context, edits, written)
