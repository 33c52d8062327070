"""A submodule with its superproject, and a real git server on loopback."""

import os
import ssl
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.support import Repo

RULES = ("dropped-patch", "submodule-pin")
PATH = "third_party/lib"
URL = "https://git.invalid/ml/lib.git"


def lines(name, count=8):
    return "".join(f"{name}_{number} = compute({number})\n" for number in range(count))


def gitmodules(url=URL, path=PATH, name="lib"):
    return {".gitmodules": f'[submodule "{name}"]\npath = {path}\nurl = {url}\n'}


class Library(Repo):
    """A repository to be pinned. It starts with one commit, `root`."""

    def __init__(self, path):
        super().__init__(path)
        self.root = self.commit({"a.py": lines("a"), "b.py": lines("b")}, "Start")

    def line(self, name, *changes):
        """A branch from `root`. A change is files, or files and a subject. Returns the commits."""
        self.branch(name, self.root)
        return [
            self.commit(*each) if isinstance(each, tuple) else self.commit(each, f"{name} {index}")
            for index, each in enumerate(changes)
        ]

    def diverge(self):
        """Two pins, of which the second drops the first one's patch."""
        [old] = self.line("fork", ({"a.py": lines("a") + "fixed = True\n"}, "Fix the overflow"))
        [new] = self.line("main", {"c.py": lines("c")})
        return old, new

    def clone(self, target, *options):
        self.git("config", "uploadpack.allowFilter", "true")
        self.git("clone", "--quiet", "--bare", *options, self.path.as_uri(), target)
        return target


def bump(repo, old, new, old_url=URL, new_url=None):
    repo.commit(gitmodules(old_url), pins={PATH: old})
    repo.commit(gitmodules(new_url or old_url), pins={PATH: new})


def statuses(report):
    return [commit.status for commit in report.submodules[0].commits]


class GitServer(ThreadingHTTPServer):
    """`git http-backend` behind TLS, serving the repositories under `root`."""

    def __init__(self, root, certificate):
        super().__init__(("127.0.0.1", 0), _Handler)
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        certificate.configure_cert(context)
        self.socket = context.wrap_socket(self.socket, server_side=True)
        self.root = root
        self.host = f"127.0.0.1:{self.server_port}"
        self.requests = []  # the headers of each
        self.speaks_version_2 = True  # the older protocol refuses commits that are not a ref's tip
        self.intercept = lambda request: None  # may give a status and headers to answer with
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def url(self, name):
        return f"https://{self.host}/{name}"


class _Handler(BaseHTTPRequestHandler):
    disable_nagle_algorithm = True

    def do_GET(self):
        self.server.requests.append(self.headers)
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        status, headers, reply = *(self.server.intercept(self) or (None, {})), b""
        if status is None:
            head, _, reply = self._backend(body).partition(b"\r\n\r\n")
            headers = dict(row.split(": ", 1) for row in head.decode().splitlines())
            status = int(headers.pop("Status", "200").split()[0])
        self.send_response(status)
        for name, value in {**headers, "Content-Length": len(reply)}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(reply)

    do_POST = do_GET

    def _backend(self, body):
        path, _, query = self.path.partition("?")
        environment = {
            "PATH": os.environ["PATH"],
            "GIT_PROJECT_ROOT": str(self.server.root),
            "GIT_HTTP_EXPORT_ALL": "1",
            "GIT_PROTOCOL": self.headers.get("Git-Protocol", "") * self.server.speaks_version_2,
            "PATH_INFO": path,
            "QUERY_STRING": query,
            "REQUEST_METHOD": self.command,
            "CONTENT_TYPE": self.headers.get("Content-Type", ""),
            "HTTP_CONTENT_ENCODING": self.headers.get("Content-Encoding", ""),
        }
        command = ["git", "http-backend"]
        return subprocess.run(command, input=body, env=environment, capture_output=True).stdout

    def log_message(self, *_):
        pass
