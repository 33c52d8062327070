"""Who serves the model. The environment alone says, so that no repository can redirect its code.

Nothing here loads the SDK, which a replayed review does without.
"""

import json
import os
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from reviewbot.ai.failures import Unavailable
from reviewbot.config import Settings
from reviewbot.prose import code, did_you_mean

PROVIDER, MODEL = "REVIEWBOT_AI_PROVIDER", "REVIEWBOT_AI_MODEL"
VERTEX_TOKEN = "REVIEWBOT_VERTEX_TOKEN"  # the SDK takes one, but from no variable
_HEADERS = "ANTHROPIC_CUSTOM_HEADERS"  # by which a gateway may both route and admit
_SHORTEST_SECRET = 8  # hiding a header's `1` or `true` would only garble a message


@dataclass(frozen=True, kw_only=True)
class Provider:
    """All but `name` are names of variables."""

    name: str
    url: str
    route: tuple[str, ...]  # with `url`, they choose the server that answers
    keys: tuple[str, ...]
    logins: tuple[str, ...]  # how the others begin that lead to credentials
    needs: tuple[tuple[str, ...], ...] = ()  # one of each


ANTHROPIC = Provider(
    name="Anthropic",
    url="ANTHROPIC_BASE_URL",
    route=("ANTHROPIC_PROFILE", "ANTHROPIC_CONFIG_DIR"),
    keys=("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"),
    logins=(),
)
BEDROCK = Provider(
    name="Bedrock",
    url="ANTHROPIC_BEDROCK_BASE_URL",
    route=("AWS_REGION", "AWS_DEFAULT_REGION", "AWS_PROFILE"),
    keys=("AWS_BEARER_TOKEN_BEDROCK", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN"),
    logins=("AWS_",),
    # A profile's region would be missing from the cache's key. And a model's id there begins with
    # the geography in which it runs, which is neither ours to guess nor a repository's to choose.
    needs=(("AWS_REGION", "AWS_DEFAULT_REGION"), (MODEL,)),
)
VERTEX = Provider(
    name="Vertex",
    url="ANTHROPIC_VERTEX_BASE_URL",
    route=("CLOUD_ML_REGION", "ANTHROPIC_VERTEX_PROJECT_ID"),
    keys=(VERTEX_TOKEN,),
    logins=("GOOGLE_", "GCE_METADATA_", "NO_GCE_CHECK", "CLOUDSDK_CONFIG"),
    needs=(("CLOUD_ML_REGION",), ("ANTHROPIC_VERTEX_PROJECT_ID",)),
)
_PROVIDERS = {each.name.lower(): each for each in (ANTHROPIC, BEDROCK, VERTEX)}


def _name(environment: Mapping[str, str]) -> str:
    return environment.get(PROVIDER) or "anthropic"


def chosen() -> Provider:
    """Raises `Unavailable` unless the environment says in full where requests go."""
    if (provider := _PROVIDERS.get(name := _name(os.environ))) is None:
        raise Unavailable(f"{PROVIDER} cannot be {code(name)}. {did_you_mean(name, _PROVIDERS)}")
    for names in provider.needs:
        if not any(os.environ.get(each, "").strip() for each in names):
            raise Unavailable(f"{names[0]} is not set, and {provider.name} needs it")
    # Even an empty one: code that was meant for a gateway must not go past it.
    if not os.environ.get(provider.url, "https://").lower().startswith(("https://", "http://")):
        raise Unavailable(f"{provider.url} should be unset, or an address that begins https://")
    return provider


def with_chosen_model(settings: Settings) -> Settings:
    if not (model := os.environ.get(MODEL, "").strip()):
        return settings
    return settings.model_copy(update={"ai": settings.ai.model_copy(update={"model": model})})


def route(environment: Mapping[str, str] = os.environ) -> dict[str, str]:
    """The variables that say where requests go."""
    provider = _PROVIDERS.get(_name(environment))
    names = (PROVIDER, MODEL, _HEADERS, *((provider.url, *provider.route) if provider else ()))
    return {name: environment[name] for name in names if name in environment}


def model_variables(environment: Mapping[str, str] = os.environ) -> dict[str, str]:
    """All that a process needs to reach the chosen provider, and no other provider's key."""
    provider = _PROVIDERS.get(_name(environment))
    starts = (*provider.keys, *provider.logins) if provider else ()
    logins = {name: value for name, value in environment.items() if name.startswith(starts)}
    return route(environment) | logins


def endpoint() -> str:
    """Differs wherever another server, region or project would answer."""
    place = {name: value for name, value in route().items() if value and name != MODEL}
    return json.dumps([place | {PROVIDER: _name(os.environ)}, _url_of_profile()], sort_keys=True)


def _url_of_profile() -> object:
    """With no key, the SDK turns to a profile on disk, which may name a server."""
    if _name(os.environ) != "anthropic" or any(map(os.environ.get, ANTHROPIC.keys)):
        return None
    with suppress(OSError, ValueError, AttributeError, RuntimeError):
        folder = Path(os.environ.get("ANTHROPIC_CONFIG_DIR") or Path.home() / ".config/anthropic")
        name, pointer = os.environ.get("ANTHROPIC_PROFILE"), folder / "active_config"
        name = name or (pointer.exists() and pointer.read_text().strip()) or "default"
        return json.loads((folder / "configs" / f"{name}.json").read_text()).get("base_url")
    return None


def secrets() -> list[str]:
    """Those of the environment. A server's error may quote one, in a shape that no mask knows."""
    keys = [os.environ.get(name, "") for each in _PROVIDERS.values() for name in each.keys]
    headers = [line.partition(":")[2] for line in os.environ.get(_HEADERS, "").split("\n")]
    words = (word for value in (*keys, *headers) for word in value.split())
    return [word for word in words if len(word) >= _SHORTEST_SECRET]
