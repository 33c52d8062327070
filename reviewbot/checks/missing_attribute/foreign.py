"""What well-known classes from outside the repository give their heirs."""

import builtins
import importlib
import re
from collections.abc import Callable
from functools import cache

_MODULE = (
    r"T_destination|_apply|_buffers|_get_name|_modules|_named_members|_parameters|_version"
    r"|_non_persistent_buffers_set|_\w*(hook|call_impl|state_dict)\w*|_replicate_for_data_parallel"
    r"|_slow_forward|add_module|apply|bfloat16|call_super_init|compile|cpu|cuda|double|dump_patches"
    r"|eval|extra_repr|float|forward|half|ipu|mtia|share_memory|to|to_empty|train|training|type|xpu"
    r"|zero_grad|requires_grad_|(load_)?state_dict|(named_)?(buffers|children|modules|parameters)"
    r"|[gs]et_(buffer|extra_state|parameter|submodule)|register_(buffer|module|parameter|\w+_hook)"
    # A module may be wrapped, or given a new class, for parallelism or compilation.
    r"|module|no_sync|_orig_mod|_hf_hook|_checkpoint_wrapped_module|\w*fsdp\w*|(un|re)shard"
    r"|clip_grad_norm_|set_\w*(requires_|reshard|prefetch|backward|reduce|divide_factor)\w*"
)
_OPTIMIZER = (
    r"_\w+|add_param_group|defaults|(load_)?state_dict|param_groups|profile_hook_step|state|step"
    r"|register_\w+_hook|zero_grad|grad_scale|found_inf"
)
_ENUM = r"name|value|_\w+_"
# By a class's package and its own name, since it may be imported from several modules.
_PATTERNS = {
    "abc.ABC": "register",
    "typing.Generic": "",
    "typing.Protocol": "",
    "typing.NamedTuple": r"_asdict|_replace|_fields|_field_defaults|_make|count|index",
    "enum.Enum": _ENUM,
    "enum.IntEnum": "|".join([_ENUM, *dir(int)]),
    "enum.StrEnum": "|".join([_ENUM, *dir(str)]),
    "torch.Module": _MODULE,
    "torch.ModuleList": _MODULE + "|append|extend|insert|pop",
    "torch.Linear": _MODULE + "|weight|bias|(in|out)_features|reset_parameters",
    "torch.Optimizer": _OPTIMIZER,
    "torch.Function": r"_\w+|apply|forward|backward|setup_context|jvp|vjp|vmap|generate_vmap_rule",
    "torch.Dataset": "",
    "torch.IterableDataset": "",
    "torch.Sampler": "",
    "torch.Stateful": "(load_)?state_dict",
    "transformers.GradientCheckpointingLayer": _MODULE + r"|_?gradient_checkpointing\w*",
    "transformers.TrainerCallback": r"on_\w+",
}
# These are asked what they have. The pattern adds what their instances and other versions have.
_INSTALLED = {
    "collections.OrderedDict": "",
    "collections.UserDict": "data",
    "pydantic.BaseModel": "",
    "threading.Thread": r"_\w+",
    "unittest.TestCase": r"_\w+|assert\w+|enter\w*Context",
}
_CONTAINERS = ("object", "dict", "list", "set", "frozenset", "tuple", "str", "int", "float")


@cache
def provided_by(base: str) -> Callable[[str], object] | None:
    """A test of whether a base, by its dotted name, has an attribute. None if it is not known."""
    package, name = base.partition(".")[0], base.rpartition(".")[2]
    key = f"{package.removesuffix('_extensions')}.{name}"
    if key in _PATTERNS:
        return re.compile(_PATTERNS[key]).fullmatch
    if key in _INSTALLED:
        own = dir(getattr(importlib.import_module(key.partition(".")[0]), name))
        return re.compile("|".join([_INSTALLED[key], *own])).fullmatch
    if hasattr(builtins, base) and (base in _CONTAINERS or base.endswith(("Error", "Exception"))):
        return set(dir(getattr(builtins, base))).__contains__
    return None


def is_widespread(name: str) -> bool:
    """Whether an object of unknown class may well have it from one of those."""
    tests = map(provided_by, ("torch.Module", "torch.Optimizer", *_CONTAINERS))
    return not name.startswith("_") and any(test and test(name) for test in tests)
