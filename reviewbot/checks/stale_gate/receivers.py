"""The object that a name is read from: its classes, and whether its values come from outside."""

import ast
import re
import sys
from typing import NamedTuple

from reviewbot.checks.stale_gate.gates import Read, access_path
from reviewbot.lang.python.bindings import bindings_of, class_bindings
from reviewbot.lang.python.classes import ancestry
from reviewbot.lang.python.homes import locate
from reviewbot.lang.python.instances import instance_of
from reviewbot.lang.python.items import iterated
from reviewbot.lang.python.mentions import words_of
from reviewbot.lang.python.module import Function, called_name, dotted_name, read_module, uncalled
from reviewbot.lang.python.resolver import Source, resolver_of
from reviewbot.repo.snapshot import Snapshot

PARSED_ARGUMENTS = words_of("args arguments opt opts options flags namespace ns")
# Set by the system, CI, launchers and accelerator libraries, or plainly a user's knob.
_OUTSIDE_VARIABLE = re.compile(
    r"(CI|HOME|USER|PATH|TERM|LANG|TMPDIR|HOSTNAME|RANK|WORLD_SIZE|NNODES)$|PYTHON"
    r"|(LOCAL|GROUP|NODE|MASTER|SLURM|OMPI|PMIX?|PBS|LSB|KUBERNETES|GITHUB|GITLAB|CI|LD|LC|XDG|OMP"
    r"|MKL|CUDA|CUDNN|CUBLAS|NVIDIA|NCCL|NVTE|ROCM|ROCR|HIP|XLA|JAX|TF|TORCH\w*|PYTORCH|TRITON|RAY"
    r"|VLLM|SGLANG|HF|TRANSFORMERS|TOKENIZERS|WANDB|AWS|UV|PIP)_(?!\w*(\b|_)CI(\b|_))"
    r"|(.*_)?(DEBUG|VERBOSE|LOG|LOGLEVEL|TRACE|PROFILE|TOKEN|KEY|PROXY|DIR|HOME|PATH|URL)(_|$)"
)
# What an earlier version saved, or another program sent, outlives the code that wrote it.
_STORED = words_of("checkpoint ckpt saved loaded response request resp hf")
# Users write their own, with whichever methods they need.
_PLUG_IN = re.compile(r"(^|_)(callback|cb|hook|plugin|listener|observer|subscriber)s?$")
_LOADING = words_of("load loads read restore resume")
# What these hand back is the repository's own.
_HARMLESS_MODULES = {*sys.stdlib_module_names, "ray", "omegaconf"}
_HARMLESS_MODULES -= {"importlib", "json", "pickle", "tomllib"}
_PARTS = ("value", "slice", "left")  # of `a.b`, `Optional[A]` and `A | None`
# Base classes that give an instance no setting of their own.
_PLAIN_BASES = re.compile(
    r"\b(object|ABC|Generic|Protocol|(Typed|User)?[Dd]ict|NamedTuple|(Base)?Mod(el|ule))$"
)


class Reader(NamedTuple):
    source: Source
    read: Read
    holders: list[str]  # ["self", "cfg"] for `self.cfg`
    classes: list[str]  # of the receiver, with its ancestors, where that is known

    @property
    def root(self) -> str:
        return "".join(self.holders[:1])

    @property
    def is_arguments(self) -> bool:
        return not self.classes and bool(words_of(*self.holders[-1:]) & PARSED_ARGUMENTS)

    @property
    def function(self) -> Function | None:
        return self.source.module.enclosing_function(self.read.node)


def reader_of(snapshot: Snapshot, source: Source, read: Read) -> Reader | None:
    """None where the value may come from outside the repository."""
    if read.kind == "environment variable":
        return None if _OUTSIDE_VARIABLE.match(read.name) else Reader(source, read, [], [])
    holders = access_path(source.module, read.receiver)
    words, makers = words_of(*holders), _makers(source, read.receiver)
    called = words_of(*(called_name(each) for each in makers if isinstance(each, ast.Call)))
    # A state is a saved one, except for the arguments of this run, as in `state.args`.
    is_keyed = any(isinstance(each, ast.Subscript) for each in makers)
    is_live = words_of(*holders[-1:]) <= PARSED_ARGUMENTS and not (is_keyed or called & _LOADING)
    if (words | called) & _STORED or ("state" in words and not is_live):
        return None
    if read.kind == "attribute" and _is_plugged_in(source, read):
        return None
    if any(_is_foreign(snapshot, source, uncalled(each)) for each in makers):
        return None
    found = instance_of(resolver_of(snapshot), source, read.receiver)
    classes = lineage(snapshot, found.cls.path, found.cls.name) if found else []
    return None if classes is None else Reader(source, read, holders, classes)


def lineage(snapshot: Snapshot, path: str, name: str) -> list[str] | None:
    """The names of a class and its ancestors; None if it can get attributes from elsewhere."""
    nodes = [each for each in read_module(snapshot, path).nodes(ast.ClassDef) if each.name == name]
    classes, foreign = ancestry(snapshot, path, nodes[0]) if nodes else ([], ())
    if any("__getattr__" in class_bindings(each) for each in classes):
        return None
    return [each.name for each in classes] if all(map(_PLAIN_BASES.search, foreign)) else None


def _is_plugged_in(source: Source, read: Read) -> bool:
    """Whether the object is named as a callback, or is taken from a list that is."""
    holder = read.receiver
    bound = bindings_of(source.module, holder, holder.id) if isinstance(holder, ast.Name) else []
    lists = filter(None, (iterated(source.module, each.node) for each in bound))
    names = (name for each in (holder, *lists) for name in access_path(source.module, each)[-1:])
    return any(map(_PLUG_IN.search, names))


def _makers(source: Source, receiver: ast.expr) -> list[ast.expr]:
    """The expressions that an object is taken from, through variables, and their annotations."""
    found = [receiver]
    for node in found:  # which grows
        more: list[ast.expr | None] = [getattr(node, part, None) for part in _PARTS]
        if isinstance(node, ast.Name):
            bindings = bindings_of(source.module, node, node.id)
            more = [each.value or getattr(each.node, "annotation", None) for each in bindings]
        found += [each for each in more if isinstance(each, ast.expr) and each not in found]
    return found


def _is_foreign(snapshot: Snapshot, source: Source, node: ast.expr) -> bool:
    first = (dotted_name(node) or "").partition(".")[0]
    imported = (each.imported for each in bindings_of(source.module, node, first))
    tops = {str(each).partition(".")[0] for each in imported if each}
    return bool(tops - _HARMLESS_MODULES) and locate(snapshot, source, node) is None
