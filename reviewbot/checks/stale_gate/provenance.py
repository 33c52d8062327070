"""Whether a gate read what a removed producer set, or could get it from somewhere else."""

import ast
import re
import sys

from reviewbot.checks.stale_gate.branches import Gate, only_complains
from reviewbot.checks.stale_gate.lines import mentions
from reviewbot.checks.stale_gate.producers import Producer
from reviewbot.checks.stale_gate.reads import access_path, words_of
from reviewbot.lang.python.bindings import bindings_of, sole_assignment
from reviewbot.lang.python.classes import ancestry
from reviewbot.lang.python.module import Function, dotted_name, read_module
from reviewbot.lang.python.resolver import Source, locate
from reviewbot.prose import code
from reviewbot.repo.blame import blame, history_is_cut
from reviewbot.repo.snapshot import Snapshot
from reviewbot.rule import Context

# Set by the system, CI, launchers and accelerator libraries, or plainly a user's knob.
_OUTSIDE_VARIABLE = re.compile(
    r"(CI|HOME|USER|PATH|TERM|LANG|TMPDIR|HOSTNAME|RANK|WORLD_SIZE|NNODES)$|PYTHON"
    r"|(LOCAL|GROUP|NODE|MASTER|SLURM|OMPI|PMIX?|PBS|LSB|KUBERNETES|GITHUB|GITLAB|CI|LD|LC|XDG|OMP"
    r"|MKL|CUDA|CUDNN|CUBLAS|NVIDIA|NCCL|NVTE|ROCM|ROCR|HIP|XLA|JAX|TF|TORCH\w*|PYTORCH|TRITON|RAY"
    r"|VLLM|SGLANG|HF|TRANSFORMERS|TOKENIZERS|WANDB|AWS|UV|PIP)_"
    r"|(.*_)?(DEBUG|VERBOSE|LOG|LOGLEVEL|TRACE|PROFILE|TOKEN|KEY|PROXY|DIR|HOME|PATH|URL)(_|$)"
)
_PARSED_ARGUMENTS = {"args", "arguments", "opt", "opts", "options", "flags", "namespace", "ns"}
# What an earlier version saved, or another program sent, outlives the code that wrote it.
_STORED = {"checkpoint", "ckpt", "state", "saved", "loaded", "response", "request", "resp", "hf"}
_LOADING = {"load", "loads", "read", "restore", "resume"}
# Base classes that give an instance no setting of their own.
_PLAIN_BASES = frozenset(
    {"object", "ABC", "Generic", "Protocol", "TypedDict", "NamedTuple", "BaseModel", "Module"}
)


def may_come_from_outside(context: Context, source: Source, gate: Gate) -> bool:
    read, module = gate.read, source.module
    if read.fallback is not None and only_complains(gate.branch):
        return True  # it is there to turn away those who still set the name
    if read.kind == "environment variable":
        # A comment or message that names the variable tells users about it.
        explained = sum(mentions(line, read.name) for line in module.lines) > sum(
            node.value == read.name for node in module.nodes(ast.Constant)
        ) and not (gate.alias and mentions(module.segment(gate.term), read.name))
        return explained or _OUTSIDE_VARIABLE.match(read.name) is not None
    stored = words_of(*access_path(module, read.receiver)) & _STORED
    if stored and not (stored == {"state"} and _is_kept_arguments(context, source, read.receiver)):
        return True
    return _classes(context, source, read.receiver) is None


def _is_kept_arguments(context: Context, source: Source, receiver: ast.expr) -> bool:
    """Whether it is this run's arguments on a live object, as `state.args` is.

    A state that was saved is read by key, or comes from a call that loads it.
    """
    module = source.module
    if isinstance(receiver, ast.Name) and (statement := sole_assignment(module, receiver)):
        receiver = statement.value or receiver
    if not (isinstance(receiver, ast.Attribute) and words_of(receiver.attr) & _PARSED_ARGUMENTS):
        return False
    while isinstance(receiver, ast.Attribute):
        receiver = receiver.value
    if not isinstance(receiver, ast.Name):
        return False
    for binding in bindings_of(module, receiver, receiver.id):
        if isinstance(binding.node, ast.arg) or binding.imported:
            continue
        maker = dotted_name(binding.value.func) if isinstance(binding.value, ast.Call) else None
        if maker is None or words_of(maker) & (_LOADING | _STORED) - {"state"}:
            return False
    return _classes(context, source, receiver) is not None


def _classes(context: Context, source: Source, receiver: ast.expr) -> list[str] | None:
    """The repository's classes that the receiver is known to be; None if it is a dependency's."""
    module = source.module
    written: list[ast.AST] = [receiver]
    if isinstance(receiver, ast.Name):
        if receiver.id == "self" and (owner := module.enclosing_class(receiver)):
            return _lineage(context.head, source, owner)
        nodes = (each.node for each in bindings_of(module, receiver, receiver.id))
        if argument := next((each for each in nodes if isinstance(each, ast.arg)), None):
            written = list(ast.walk(argument.annotation)) if argument.annotation else []
        elif (statement := sole_assignment(module, receiver)) and statement.value:
            written = [statement.value]
    classes: list[str] = []
    for node in written:
        node = node.func if isinstance(node, ast.Call) else node
        if not (isinstance(node, ast.expr) and (dotted := dotted_name(node))):
            continue
        home = locate(context.head, source, node)
        if home and isinstance(own := home.definition, ast.ClassDef):
            if (names := _lineage(context.head, home.source, own)) is None:
                return None
            classes += names
        elif not home:
            bindings = bindings_of(module, node, dotted.partition(".")[0])
            tops = {str(each.imported).partition(".")[0] for each in bindings if each.imported}
            if tops - (sys.stdlib_module_names - {"json", "pickle", "tomllib"}):
                return None
    return classes


def _lineage(snapshot: Snapshot, source: Source, node: ast.ClassDef) -> list[str] | None:
    """The names of a class and its ancestors; None if it can get attributes from elsewhere."""
    family = ancestry(snapshot, source.path, node)
    members = (each for owner in family.classes for each in owner.body)
    if any(isinstance(each, Function) and each.name == "__getattr__" for each in members):
        return None
    if any(base.rpartition(".")[2] not in _PLAIN_BASES for base in family.foreign):
        return None
    return [each.name for each in family.classes]


def was_fed_by(
    context: Context, source: Source, gate: Gate, producer: Producer, old: tuple[str, int]
) -> bool:
    """Whether this producer is what the gate read, and not merely something of the same name."""
    read, module = gate.read, source.module
    holder = "".join(access_path(module, read.receiver)[-1:])
    function = module.enclosing_function(read.node)
    keywords = function.args.kwarg if function else None
    if function and keywords and keywords.arg == holder:
        return producer.kind == "keyword" and producer.holder == function.name
    if producer.kind == "keyword":
        return False
    if producer.kind == "flag":
        if any(file.new and file.new.is_gitlink for file in context.change.files):
            return False  # the new pin of a submodule may declare the flag
        if words_of(holder) & _PARSED_ARGUMENTS:
            return True
    elif producer.kind == "field":
        if not _is_self_contained(context, producer):
            return False
        if classes := _classes(context, source, read.receiver):
            return producer.holder in classes
    elif producer.kind == "entry" and holder and holder == producer.holder:
        return True
    elif producer.kind == "assignment" and read.fallback is None:
        return False  # the object's own class probably defines it
    # Nothing in the code ties the two together, so history must.
    is_setting = producer.kind == "key" and words_of(holder) & {"cfg", "config", "settings"}
    if "_" not in read.name.strip("_") and not is_setting:
        return False
    repository, base = context.change.repository, context.base.tree
    first, second = (
        blame(repository, base, path, [line])[line]
        for path, line in ((producer.path, producer.line), old)
    )
    if first.is_boundary and second.is_boundary:
        question = f"whether its gate on {code(read.name)} came with the line that this PR deletes"
        context.skip_unreadable(history_is_cut(source.path, question))
        return False
    return first.sha == second.sha


def _is_self_contained(context: Context, field: Producer) -> bool:
    """Whether the field's class could not, and cannot now, inherit it from a dependency."""
    sides = ((context.base, field.path), (context.head, context.change.head_path(field.path)))
    for snapshot, path in sides:
        if path:
            source = Source(path, read_module(snapshot, path))
            owners = [n for n in source.module.nodes(ast.ClassDef) if n.name == field.holder]
            if any(_lineage(snapshot, source, owner) is None for owner in owners):
                return False
    return True
