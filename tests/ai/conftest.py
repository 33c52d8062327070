import os

import pytest

from tests.ai.messages import Messages


@pytest.fixture
def api(monkeypatch, tmp_path):
    for name in [name for name in os.environ if name.startswith("ANTHROPIC_")]:
        monkeypatch.delenv(name)
    for name in ("HOME", "XDG_CONFIG_HOME"):  # where the SDK would find the developer's profile
        monkeypatch.setenv(name, str(tmp_path))
    with Messages() as server:
        for name, value in server.environment.items():
            monkeypatch.setenv(name, value)
        yield server
