"""A recipe whose parallel sizes, batch sizes or rollout pool no longer fit together.

Examples are GPUs that TP, PP and CP do not divide, or a batch that cannot be shared among the
data-parallel ranks. The finding shows the arithmetic, the source of each value, and sizes that
would fit. A recipe may be a YAML config, a job of a test matrix, or flags in shell or Python.

It names any size that is only assumed, and is a warning if another might fit.

### When it stays quiet

- The same constraint was already broken at the base. If that rested on an assumed size,
  stating the size has it judged again.
- A value is unknown, as when it comes from the environment. The report names such files.
- No framework is declared. The Automodel, Megatron-LM, NeMo-RL and miles packs each declare one,
  and [Topology](topology.md) shows how to add yours.

### Limits

Memory, and sizes that the model's own config holds, are not checked. Python is followed within one
file. Text that cannot be seen, such as the result of an imported function, is taken neither to
override a flag that is written out nor to turn on a switch.
"""

from collections.abc import Iterator

from reviewbot.checks.topology.schema import Framework
from reviewbot.config import RuleOptions
from reviewbot.model import Severity
from reviewbot.rule import Context, Fault

SEVERITY: Severity = "blocker"


class Options(RuleOptions):
    frameworks: dict[str, Framework] = {}


def check(context: Context) -> Iterator[Fault]:
    frameworks = context.options(Options).frameworks
    if not frameworks:
        context.stand_down("no framework is declared")
    for framework in frameworks.values():
        suffixes = {suffix for source in framework.sources.values() for suffix in source.suffixes}
        if context.change.changed(*suffixes):
            from reviewbot.checks.topology.find import faults

            yield from faults(context, framework)
