"""The server's settings: the environment, over what `reviewbot app setup` stored."""

import os
from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field, SecretStr, ValidationError
from pydantic_settings import BaseSettings, SettingsConfigDict

from reviewbot.errors import ReviewError

CREDENTIALS_FILE = "app.env"
_Seconds = Annotated[float, Field(gt=0, le=86_400)]
_Count = Annotated[int, Field(ge=1, le=1000)]


def data_dir() -> Path:
    if chosen := os.environ.get("REVIEWBOT_DATA_DIR"):
        return Path(chosen).expanduser().absolute()
    return Path(os.environ.get("XDG_STATE_HOME") or Path.home() / ".local/state", "reviewbot")


class ServerSettings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="REVIEWBOT_", env_ignore_empty=True, extra="ignore", frozen=True
    )

    app_id: Annotated[int, Field(gt=0)]
    private_key_file: Path
    webhook_secret: SecretStr
    github_url: str = "https://api.github.com"
    database_url: SecretStr | None = None
    reviews: _Count = 4  # at one time, in each process
    review_seconds: _Seconds = 900
    ai: bool = False
    gpu_jobs: _Count = 2  # at one time, over all processes
    runner: Literal["actions", "local"] = "actions"
    clones_gb: Annotated[float, Field(gt=0, allow_inf_nan=False)] = 20
    fetch_submodules: bool = True
    submodule_sources: str = ""  # clones, separated as in PATH
    worker_timeout: _Seconds = 90  # the silence after which a worker's jobs go to another
    retry_seconds: _Seconds = 5  # the first pause; it doubles
    poll_seconds: _Seconds = 0.5


def load_settings() -> ServerSettings:
    try:
        return ServerSettings(_env_file=data_dir() / CREDENTIALS_FILE)
    except ValidationError as invalid:  # its own text would quote the secrets
        problems = [
            f"REVIEWBOT_{str(error['loc'][0]).upper()} "
            + ("is not set" if error["type"] == "missing" else error["msg"].removeprefix("Input "))
            for error in invalid.errors()
        ]
        if any(problem.endswith("is not set") for problem in problems):
            problems.append("`reviewbot app setup` registers an App and stores its credentials.")
        raise ReviewError("\n".join(problems)) from None
