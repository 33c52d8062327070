"""A recipe whose parallel sizes, batch sizes or rollout pool no longer fit together.

### What it reports

A recipe that breaks one of its framework's constraints and did not at base: GPUs that TP, PP and CP
do not divide, experts that do not fit, a batch that cannot be shared among the data-parallel ranks,
a rollout too small for a step, or a pool of GPUs that does not suit its engines. The finding
shows the arithmetic, and the file and line of each value.

Recipes are YAML configs, read through `defaults:`, interpolations and their launchers' overrides;
jobs of a test matrix; flags in shell scripts and in Python strings; and keywords of a call. A
recipe is judged again when it, an ancestor, its launcher or its matrix changes.

### When it stays quiet

- The sizes divide without being equal: what is left over is data parallelism. EP shares its ranks
  with TP and CP.
- The framework leaves spare GPUs idle, as miles does with those that fill no engine.
- A value comes from the environment, a command-line argument, an unknown resolver or a condition
  that the text does not decide. The report names such files beside the rule.
- The same constraint was already broken at base.
- No framework is declared. The Megatron-LM, NeMo-RL and miles packs each declare one, which also
  applies in a trimmed copy of that repository. Elsewhere, name the pack under `packs`.

### The fix

Change one of the sizes. The finding suggests values that would fit; `--fix` applies none.

### Settings

Keys, defaults and constraints are data under `[rules.topology.frameworks.<name>]`.
[docs/topology.md](topology.md) shows how to add a framework.

### Limits

Memory, and sizes that the model's own config holds, are not checked. Python is followed within one
file. Shell arithmetic is unknown. Text that cannot be seen, such as the result of an imported
function, is taken neither to override a flag that is written out nor to turn on a switch.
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
