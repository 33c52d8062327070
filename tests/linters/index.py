"""A package index on loopback, with small wheels that stand for the linters."""

import sys
import tarfile
import threading
import zipfile
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

from ruff.__main__ import find_ruff_bin

# Each says that it has the wheel's version, and hands the work to the real one.
_SCRIPTS = {
    "ruff": '#!/bin/sh\n[ "$1" = --version ] && echo ruff {version} || exec "{ruff}" "$@"\n',
    "isort": "#!python\nimport os, sys, isort\n"
    "'--version' in sys.argv and sys.exit(print(isort.VERSION))\n"
    "os.execv({python!r}, [{python!r}, '-Im', 'isort', *sys.argv[1:]])\n",
}


class Index:
    def __init__(self, folder):
        self.folder, self.url, self.requests = folder, "", []

    def add_wheel(self, name, version):
        stem = f"{name}-{version}"
        script = _SCRIPTS[name].format(version=version, ruff=find_ruff_bin(), python=sys.executable)
        about = f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}"
        files = {
            f"{name}/__init__.py": f"VERSION = {version!r}",
            f"{stem}.data/scripts/{name}": script,
            f"{stem}.dist-info/METADATA": about,
            f"{stem}.dist-info/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true",
        }
        record = f"{stem}.dist-info/RECORD"
        files[record] = "".join(f"{path},,\n" for path in [*files, record])
        with zipfile.ZipFile(self._place(name, f"{stem}-py3-none-any.whl"), "w") as wheel:
            for path, text in files.items():
                entry = zipfile.ZipInfo(path)
                entry.external_attr = 0o100755 << 16
                wheel.writestr(entry, text)

    def add_source(self, name, version):
        tarfile.open(self._place(name, f"{name}-{version}.tar.gz"), "w:gz").close()

    @property
    def downloads(self):
        names = (path.rpartition("/")[2] for path in self.requests)
        return {"-".join(name.split("-")[:2]) for name in names if name.endswith((".whl", ".gz"))}

    def _place(self, name, file):
        (self.folder / name).mkdir(parents=True, exist_ok=True)
        return self.folder / name / file


@contextmanager
def serving(folder):
    index = Index(folder)

    class Handler(SimpleHTTPRequestHandler):
        def log_message(self, *_):
            index.requests += [self.path] * (self.command == "GET")

    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=folder)) as server:
        index.url = f"http://127.0.0.1:{server.server_port}/"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield index
        server.shutdown()
