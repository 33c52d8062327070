"""What jobs read: trusted files before a run, and untrusted ones after it."""

import json
from collections.abc import Mapping
from typing import Any, TypeVar

from pydantic import TypeAdapter, ValidationError

from reviewbot.errors import ReviewError
from reviewbot.flops.models import built_in_configs, built_in_name
from reviewbot.prose import code
from reviewbot.rule import Context
from reviewbot.runs.plan import Result, RunFailed

T = TypeVar("T")


def model_config(context: Context, model: str) -> Mapping[str, Any]:
    """A built-in model, or a config.json from where the settings came from."""
    if model in context.change.trusted.entries:
        try:
            config: Mapping[str, Any] = json.loads(context.change.trusted.text(model))
        except ValueError as error:
            raise ReviewError(f"{code(model)} is not valid JSON: {error}") from None
        return config
    if name := built_in_name(model):
        return built_in_configs()[name]
    raise ReviewError(f"{code(model)} is neither a built-in model nor a file beside the settings")


def written(result: Result, name: str, kind: type[T]) -> T:
    """A JSON file that the task had to write."""
    if name not in result.files:
        raise RunFailed(f"it wrote no {code(name)} into $REVIEWBOT_OUTPUT", result.log_tail)
    try:
        return TypeAdapter(kind).validate_json(result.files[name])
    except ValidationError as invalid:
        error = invalid.errors()[0]
        where = f" at {code('.'.join(map(str, error['loc'])))}" if error["loc"] else ""
        raise RunFailed(f"its {code(name)} is malformed{where}: {error['msg']}") from None
