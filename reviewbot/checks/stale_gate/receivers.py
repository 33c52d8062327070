"""The object that a gate reads: its classes, and whether it may get the value from outside."""

import ast
import re
import sys

from reviewbot.checks.stale_gate.gates import Gate, access_path, mentions, only_complains
from reviewbot.lang.python.bindings import bindings_of, class_bindings, sole_assignment
from reviewbot.lang.python.classes import ancestry
from reviewbot.lang.python.mentions import words_of
from reviewbot.lang.python.module import dotted_name, uncalled
from reviewbot.lang.python.resolver import Source, locate
from reviewbot.repo.snapshot import Snapshot

PARSED_ARGUMENTS = words_of("args arguments opt opts options flags namespace ns")
# Set by the system, CI, launchers and accelerator libraries, or plainly a user's knob.
_OUTSIDE_VARIABLE = re.compile(
    r"(CI|HOME|USER|PATH|TERM|LANG|TMPDIR|HOSTNAME|RANK|WORLD_SIZE|NNODES)$|PYTHON"
    r"|(LOCAL|GROUP|NODE|MASTER|SLURM|OMPI|PMIX?|PBS|LSB|KUBERNETES|GITHUB|GITLAB|CI|LD|LC|XDG|OMP"
    r"|MKL|CUDA|CUDNN|CUBLAS|NVIDIA|NCCL|NVTE|ROCM|ROCR|HIP|XLA|JAX|TF|TORCH\w*|PYTORCH|TRITON|RAY"
    r"|VLLM|SGLANG|HF|TRANSFORMERS|TOKENIZERS|WANDB|AWS|UV|PIP)_"
    r"|(.*_)?(DEBUG|VERBOSE|LOG|LOGLEVEL|TRACE|PROFILE|TOKEN|KEY|PROXY|DIR|HOME|PATH|URL)(_|$)"
)
# What an earlier version saved, or another program sent, outlives the code that wrote it.
_STORED = words_of("checkpoint ckpt saved loaded response request resp hf")
_LOADING = words_of("load loads read restore resume")
_HARMLESS_MODULES = sys.stdlib_module_names - {"json", "pickle", "tomllib"}
# Base classes that give an instance no setting of their own.
_PLAIN_BASES = (
    "object",
    "ABC",
    "Generic",
    "Protocol",
    "TypedDict",
    "NamedTuple",
    "BaseModel",
    "Module",
)


def may_come_from_outside(snapshot: Snapshot, source: Source, gate: Gate) -> bool:
    read, module = gate.read, source.module
    if read.fallback is not None and only_complains(gate.branch):
        return True  # it is there to turn away those who still set the name
    if read.kind == "environment variable":
        # A comment or message that names the variable tells users about it.
        lines = sum(mentions(line, read.name) for line in module.lines)
        keys = sum(node.value == read.name for node in module.nodes(ast.Constant))
        is_alias = gate.alias and mentions(module.segment(gate.term), read.name)
        return (lines > keys and not is_alias) or bool(_OUTSIDE_VARIABLE.match(read.name))
    words = words_of(*access_path(module, read.receiver))
    if words & _STORED or ("state" in words and not _is_live(snapshot, source, read.receiver)):
        return True
    return classes_of(snapshot, source, read.receiver) is None


def _is_live(snapshot: Snapshot, source: Source, receiver: ast.expr) -> bool:
    """Whether it is this run's arguments, as `state.args` is.

    A state that was saved is read by key, or comes from a call that loads it.
    """
    module = source.module
    if isinstance(receiver, ast.Name) and (statement := sole_assignment(module, receiver)):
        receiver = statement.value or receiver
    if not (isinstance(receiver, ast.Attribute) and words_of(receiver.attr) & PARSED_ARGUMENTS):
        return False
    while isinstance(receiver, ast.Attribute):
        receiver = receiver.value
    if not isinstance(receiver, ast.Name):
        return False
    for binding in bindings_of(module, receiver, receiver.id):
        if not (isinstance(binding.node, ast.arg) or binding.imported):
            maker = isinstance(binding.value, ast.Call) and dotted_name(binding.value.func)
            if not maker or words_of(maker) & (_LOADING | _STORED):
                return False
    return classes_of(snapshot, source, receiver) is not None


def classes_of(snapshot: Snapshot, source: Source, receiver: ast.expr) -> list[str] | None:
    """The repository's classes that the receiver is known to be; None if it is a dependency's."""
    module = source.module
    written = [receiver]
    if isinstance(receiver, ast.Name):
        if receiver.id == "self" and (owner := module.enclosing_class(receiver)):
            return lineage(snapshot, source.path, owner)
        nodes = (each.node for each in bindings_of(module, receiver, receiver.id))
        if argument := next((each for each in nodes if isinstance(each, ast.arg)), None):
            written = [each for each in ast.walk(argument) if isinstance(each, ast.expr)]
        elif (statement := sole_assignment(module, receiver)) and statement.value:
            written = [statement.value]
    classes: list[str] = []
    for node in map(uncalled, written):
        if not (dotted := dotted_name(node)):
            continue
        if (home := locate(snapshot, source, node)) is None:
            bindings = bindings_of(module, node, dotted.partition(".")[0])
            tops = {str(each.imported).partition(".")[0] for each in bindings if each.imported}
            if tops - _HARMLESS_MODULES:
                return None
        elif isinstance(definition := home.definition, ast.ClassDef):
            if (names := lineage(snapshot, home.source.path, definition)) is None:
                return None
            classes += names
    return classes


def lineage(snapshot: Snapshot, path: str, node: ast.ClassDef) -> list[str] | None:
    """The names of a class and its ancestors; None if it can get attributes from elsewhere."""
    family = ancestry(snapshot, path, node)
    if any("__getattr__" in class_bindings(each) for each in family.classes):
        return None
    if any(base.rpartition(".")[2] not in _PLAIN_BASES for base in family.foreign):
        return None
    return [each.name for each in family.classes]
