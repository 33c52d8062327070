"""Find a model's config: built in, by any usual spelling of its name, or in a file."""

import json
import os
import re
import tomllib
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any

from reviewbot.errors import NotSupported, ReviewError
from reviewbot.flops.hf_config import read_config
from reviewbot.flops.shape import Model
from reviewbot.prose import code

ModelSource = str | os.PathLike[str] | Mapping[str, Any]
_MAX_CONFIG_BYTES = 2**24
# Releases that differ only by these share a shape.
_SAME_SHAPE = re.compile(
    r"^(meta|nvidia)[-_ ]"
    r"|([-_ ](instruct|base|chat|it|hf|thinking|bf16|fp8|nvfp4|2507|0324|0528|8k|v0[._]1))+$"
)
_SIZE = re.compile(r"(?<![-_ ]\d)[- ](\d+(?:\.\d+)?)b", re.IGNORECASE)


def load_model(source: ModelSource | Model) -> Model:
    return source if isinstance(source, Model) else read_config(*find_config(source))


def find_config(source: ModelSource) -> tuple[str, Mapping[str, Any]]:
    """A name to call the model by, and its Hugging Face config."""
    if isinstance(source, Mapping):
        return "the config", source
    text = os.fspath(source)
    try:
        file = Path(text, "config.json") if Path(text).is_dir() else Path(text)
        exists = file.is_file()
    except OSError as error:
        raise ReviewError(f"cannot read {code(text)}: {error.strerror}") from None
    if exists or text.lower().endswith(".json") or not isinstance(source, str):
        return str(file), _read_json(file)
    if name := built_in_name(text):
        return name, built_in_configs()[name]
    raise NotSupported(
        f"{code(text)} is neither a file nor a built-in model, so pass its config.json. "
        f"Built in: {', '.join(built_in_configs())}"
    )


def built_in_name(spelling: str) -> str | None:
    """`Llama-3.1-8B` for `meta-llama/Llama-3.1-8B-Instruct` or `llama3_1_8b`. Never a near miss."""
    name = _spellings().get(_key(spelling))
    # The key has no dots, so it cannot tell Qwen3-1.4B from Qwen3-14B.
    size, own = _SIZE.search(spelling), _SIZE.search(name or "")
    return None if size and own and size[1] != own[1] else name


def built_in_configs() -> dict[str, dict[str, Any]]:
    return {name: entry["config"] for name, entry in _catalogue().items()}


def usual_mtp(name: str) -> list[int]:
    """The depths of multi-token prediction with which a built-in model may have been trained."""
    return [0, *_catalogue()[name].get("mtp", ())]


@cache
def _catalogue() -> dict[str, Any]:
    return tomllib.loads(Path(__file__).with_name("models.toml").read_text("utf-8"))


@cache
def _spellings() -> dict[str, str]:
    return {
        _key(spelling): name
        for name, entry in _catalogue().items()
        for spelling in (name, *entry.get("also", ()))
    }


def _key(spelling: str) -> str:
    bare = _SAME_SHAPE.sub("", spelling.strip().rstrip("/").rpartition("/")[2].lower())
    return re.sub(r"[-_. ]", "", bare)


def _read_json(file: Path) -> Any:
    try:
        with file.open("rb") as stream:
            data = stream.read(_MAX_CONFIG_BYTES + 1)
        if len(data) > _MAX_CONFIG_BYTES:
            raise ReviewError(f"{file} is too large to be a config.json")
        return json.loads(data)
    except OSError as error:
        raise ReviewError(f"cannot read {file}: {error.strerror}") from None
    except (ValueError, RecursionError) as error:
        raise ReviewError(f"{file} is not valid JSON: {error}") from None
