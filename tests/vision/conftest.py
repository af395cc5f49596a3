import functools
import http.server
import threading

import pytest


@pytest.fixture
def server(tmp_path, monkeypatch):
    """Serves the folder `server.folder` at `server.url`, and lists what was asked for."""

    class Handler(http.server.SimpleHTTPRequestHandler):
        def log_request(self, *_):
            running.requests.append(self.path)

    monkeypatch.setenv("no_proxy", "*")
    (folder := tmp_path / "served").mkdir()
    with http.server.HTTPServer(("127.0.0.1", 0), functools.partial(Handler, directory=folder)) as running:
        running.folder, running.requests = folder, []
        running.url = f"http://127.0.0.1:{running.server_port}/"
        threading.Thread(target=running.serve_forever, args=(0.01,), daemon=True).start()
        yield running
        running.shutdown()
