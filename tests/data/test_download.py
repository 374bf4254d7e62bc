import hashlib
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from morpho_utils.data import download
from morpho_utils.data.manifest import Entry, File
from morpho_utils.errors import DataUnavailable

CONTENT = b"subject,age\n" + b"P1,70\n" * 1000


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append(self.path)
        bodies = {"/good": CONTENT, "/altered": CONTENT.lower(), "/cut": CONTENT[:100]}
        if self.path not in bodies:
            return self.send_error(404)
        self.send_response(200)
        self.send_header("Content-Length", str(len(CONTENT)))
        self.end_headers()
        self.wfile.write(bodies[self.path])

    def log_message(self, *_):
        pass


@pytest.fixture
def serve(tmp_path, monkeypatch):
    """Make every cohort one file on a loopback server. Returns the list of requests."""
    server = HTTPServer(("127.0.0.1", 0), Handler)
    server.requests = []
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    monkeypatch.setenv("MORPHO_DATA", str(tmp_path))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.delenv("MORPHO_OFFLINE")

    def serve(route):
        url = f"http://127.0.0.1:{server.server_port}{route}"
        file = File(name="toy/a.csv", url=url, sha256=hashlib.sha256(CONTENT).hexdigest())
        cohort = Entry(title="Toy", kind="open", terms="none", files=[file])
        monkeypatch.setattr(download, "entry", lambda name: cohort)
        return server.requests

    yield serve
    server.shutdown()
    server.server_close()


def test_downloads_once_and_repairs_damage(serve):
    requests = serve("/good")
    [path] = download.fetch("toy")
    assert download.fetch("toy") == [path] and len(requests) == 1
    path.write_bytes(b"damaged")
    download.fetch("toy")
    assert path.read_bytes() == CONTENT


@pytest.mark.parametrize(
    ("route", "cause"), [("/altered", "SHA-256"), ("/cut", "failed"), ("/gone", "failed")]
)
def test_a_bad_download_leaves_nothing_behind(serve, tmp_path, route, cause):
    serve(route)
    with pytest.raises(DataUnavailable, match=f"{cause}.*morpho data fetch toy"):
        download.fetch("toy")
    assert not [path for path in tmp_path.rglob("*") if path.is_file()]


def test_offline_makes_no_request(serve, write, monkeypatch):
    requests = serve("/good")
    monkeypatch.setenv("MORPHO_OFFLINE", "1")
    with pytest.raises(DataUnavailable, match="is not in the download cache.*MORPHO_OFFLINE"):
        download.fetch("toy")
    write("toy/a.csv", "damaged")
    with pytest.raises(DataUnavailable, match="is damaged"):
        download.fetch("toy")
    assert requests == []
