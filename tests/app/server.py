"""The real `reviewbot serve`, as a process that talks to the fake GitHub."""

import json
import os
import re
import subprocess
import sys
import time
import urllib.request

from tests.support import ROOT

_PATIENCE = 120  # seconds; only a failing test waits that long


def until(condition, what=""):
    """Wait for a true value, and return it."""
    deadline, pause = time.monotonic() + _PATIENCE, 0.02
    while not (value := condition()):
        assert time.monotonic() < deadline, f"gave up waiting {what}"
        time.sleep(pause := min(1.3 * pause, 0.3))
    return value


def environment(github, folder, **settings):
    """`settings` are variables without their prefix, in lower case. None leaves one out."""
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "key.pem").write_text(github.app.private_key)
    settings = {
        "app_id": github.app.id,
        "private_key_file": folder / "key.pem",
        "webhook_secret": github.app.webhook_secret,
        "github_url": github.url,
        "data_dir": folder / "data",
        "fetch_submodules": False,
        "poll_seconds": 0.4,
        "retry_seconds": 0.05,
        **settings,
    }
    inherited = {k: v for k, v in os.environ.items() if not k.startswith("REVIEWBOT_")}
    own = {f"REVIEWBOT_{k.upper()}": str(v) for k, v in settings.items() if v is not None}
    return {**inherited, "PYTHONPATH": str(ROOT), **own}


class Server:
    """Use as a context manager. It can be killed, and started again on the same data."""

    def __init__(self, github, folder, *options, **settings):
        self.github, self.folder, self.options = github, folder, options
        self.environment = environment(github, folder, **settings)
        self.port, self.process = 0, None
        self._log, self._errors_read = folder / "log", 0

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.kill()

    @property
    def url(self):
        return f"http://127.0.0.1:{self.port}"

    @property
    def hook(self):
        return f"{self.url}/webhook"

    def start(self):
        command = [sys.executable, "-m", "reviewbot", "serve", "--port", str(self.port)]
        with self._log.open("ab") as log:
            offset = log.tell()
            self.process = subprocess.Popen(
                [*command, *self.options],
                cwd=self.folder,
                env=self.environment,
                stderr=log,
                # Reviews have a low priority within their session. In ours they would starve
                # behind other tests, while the server spent the time polling.
                start_new_session=True,
            )

        def listening():
            assert self.process.poll() is None, self.log
            return re.search(rb"listening on \S+ port (\d+)", self._log.read_bytes()[offset:])

        self.port = int(until(listening, "for the server")[1])
        self.get("/healthz")
        return self

    def kill(self):
        self.process.kill()
        self.process.wait()

    @property
    def log(self):
        return self._log.read_text()

    def logged(self, level):
        lines = map(json.loads, self.log.splitlines())
        return [line for line in lines if line["level"] == level]

    def new_errors(self):
        """Those logged since the last call."""
        errors = self.logged("error")[self._errors_read :]
        self._errors_read += len(errors)
        return errors

    def get(self, path):
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with direct.open(self.url + path, timeout=_PATIENCE) as reply:
            return reply.read().decode()

    def metric(self, pattern):
        """The sum of the samples whose name and labels begin with a match."""
        samples = re.findall(rf"^reviewbot_{pattern}\S* (\S+)$", self.get("/metrics"), re.M)
        return sum(map(float, samples))

    def settle(self, queue=""):
        """Wait until nothing is left to do, or nothing in one queue."""
        unfinished = f'unfinished_jobs{{queue="{queue}'
        deadline, pause = time.monotonic() + _PATIENCE, 0.03
        while self.metric(unfinished):
            assert time.monotonic() < deadline, (
                f"gave up waiting for the queue:\n{self.log[-3000:]}"
            )
            # Asking costs the server more than a small job does, and a job that ends is logged.
            size, due = self._log.stat().st_size, time.monotonic() + pause
            while (is_quiet := self._log.stat().st_size == size) and time.monotonic() < due:
                time.sleep(0.03)
            pause = min(3 * pause, 2) if is_quiet else 0.03
