"""The slow checks of the site, which `make test-browser` runs. They need Node.js, Chromium and the `dev` extra.

The site is built once, as a teacher would build it. To use one that is built already, name it in $SITE.
"""

import functools
import hashlib
import json
import os
import re
import shutil
import subprocess
import sys
import threading
from contextlib import contextmanager
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect, sync_playwright

PATIENCE = 180_000  # milliseconds: only a fault takes this long, even on a loaded machine
SUB_PATH = "/teacher/deep%20learning/"
expect.set_options(timeout=PATIENCE)


@pytest.fixture(scope="session")
def site(tmp_path_factory):
    if built := os.environ.get("SITE"):
        return Path(built)
    folder, added = tmp_path_factory.mktemp("site"), Path(__file__).with_name("teachers_own")
    subprocess.run(
        [sys.executable, "-m", "tinygrad_edu", "site", folder, "--add", added], check=True, timeout=1200
    )
    return folder


class Handler(SimpleHTTPRequestHandler):
    """A plain file host, with no special headers, that has the site at a sub-path."""

    def do_GET(self):
        host, path = self.server, urlsplit(self.path).path
        if not path.startswith(SUB_PATH) or path.endswith(host.missing):
            return self.send_error(404)
        self.path = self.path.removeprefix(SUB_PATH[:-1])
        if os.path.isfile(file := self.translate_path(self.path)):
            host.sent[file] = os.path.getsize(file)
        if not path.endswith("pyodide-lock.json"):
            return super().do_GET()
        # No test goes near Pyodide's real distribution: the stand-in takes its place.
        lock = json.loads(Path(file).read_bytes())
        for name, entry in lock["packages"].items():
            entry["file_name"] = re.sub(r"^https://.*/.*", f"{host.stand_in.url}{name}", entry["file_name"])
            if name in host.stand_in.wheels:
                entry["sha256"] = hashlib.sha256(host.stand_in.wheels[name]).hexdigest()
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps(lock).encode())

    def log_message(self, *arguments):
        pass


class StandInHandler(Handler):
    """Pyodide's distribution. It hangs up on a request for a wheel that it was not given."""

    def do_GET(self):
        self.server.asked.append(name := self.path[1:])
        if name in self.server.wheels:
            self.send_response(200)
            self.send_header("Access-Control-Allow-Origin", "*")
            self.end_headers()
            self.wfile.write(self.server.wheels[name])


class Server(ThreadingHTTPServer):
    request_queue_size = 128


@contextmanager
def serving(handler, path, **attributes):
    with Server(("127.0.0.1", 0), handler) as server:
        vars(server).update(attributes, url=f"http://127.0.0.1:{server.server_port}{path}")
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def host(site):
    with (
        serving(StandInHandler, "/", wheels={}, asked=[]) as stand_in,
        serving(
            functools.partial(Handler, directory=site), SUB_PATH, stand_in=stand_in, sent={}, missing=()
        ) as server,
    ):
        yield server


@pytest.fixture(scope="session")
def chromium():
    program = os.environ.get("CHROMIUM") or shutil.which("chromium") or shutil.which("google-chrome")
    assert program, "Install Chromium, or name it in $CHROMIUM."
    offline = [
        "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
        "--no-proxy-server",
        "--disable-quic",
    ]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=program, args=[*offline, "--disable-gpu"], timeout=PATIENCE
        )


@pytest.fixture
def new_page(chromium):
    """Opens a page in a browser that has nothing stored. The test fails if one asks for anything from outside."""
    contexts, requested = [], []

    def open_page(**options):
        contexts.append(
            context := chromium.new_context(**{"viewport": {"width": 1280, "height": 720}, **options})
        )
        context.set_default_timeout(PATIENCE)
        context.on("request", lambda request: requested.append(request.url))
        return context.new_page()

    yield open_page
    for context in contexts:
        context.close()
    assert [url for url in requested if urlsplit(url).hostname not in ("127.0.0.1", None)] == []


@pytest.fixture
def page(new_page):
    return new_page()
