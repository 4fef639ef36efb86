"""Through a proxy that breaks connections."""

import io
import os
import socket
import socketserver
import threading
from contextlib import suppress
from urllib.parse import urlsplit

import attache
import pytest
from samples import names, refused


class Proxy(socketserver.ThreadingTCPServer):
    daemon_threads = True

    def __init__(self, target):
        super().__init__(("127.0.0.1", 0), Relay)
        self.target = target
        # For each of the next connections: after how many bytes of the answer it breaks.
        self.cuts = []
        self.on_cut = lambda: None


class Relay(socketserver.BaseRequestHandler):
    def handle(self):
        left = self.server.cuts.pop(0) if self.server.cuts else 1 << 40
        with socket.create_connection(self.server.target) as upstream, suppress(OSError):
            threading.Thread(target=self.send, args=[upstream], daemon=True).start()
            while chunk := upstream.recv(65536):
                self.request.sendall(chunk[:left])
                if (left := left - len(chunk)) < 0:
                    self.server.on_cut()
                    break
            self.request.shutdown(socket.SHUT_RDWR)

    def send(self, upstream):
        with suppress(OSError):
            while chunk := self.request.recv(65536):
                upstream.sendall(chunk)


@pytest.fixture
def proxy(server):
    with Proxy(("127.0.0.1", urlsplit(server.url).port)) as started:
        threading.Thread(target=started.serve_forever, args=[0.01], daemon=True).start()
        yield started
        started.shutdown()


@pytest.fixture
def direct(server, request):
    return server.client.tenant(request.node.originalname[:60])


@pytest.fixture
def shaky(server, proxy, request):
    url = f"http://127.0.0.1:{proxy.server_address[1]}"
    with attache.Client(url, server.key, trust_env=False, retries=2) as client:
        yield client.tenant(request.node.originalname[:60])


@pytest.mark.parametrize(
    ("name", "send"),
    [
        ("record", lambda tenant, *file, **name: tenant.record("job", 1).attach("cv", *file, **name)),
        ("area", lambda tenant, *file, **name: tenant.area("p1").upload(*file, **name).file),
        ("staged", lambda tenant, *file, **name: tenant.stage(*file, **name)),
    ],
)
def test_a_retry_after_a_lost_answer_makes_one_file(proxy, shaky, direct, name, send):
    proxy.cuts, content = [0], os.urandom(3 << 20)
    file = send(shaky, io.BytesIO(content), name=name)
    assert proxy.cuts == []
    assert [it.id for it in direct.files() if it.name.startswith(name)] == [file.id]
    assert file.size == len(content)


def test_what_cannot_be_repeated_safely_is_not(proxy, shaky, direct):
    proxy.cuts = [0, 0]
    with refused("unreachable"):
        shaky.area("p1").create_folder("Plans")
    reader, writer = os.pipe()
    os.write(writer, b"once")
    os.close(writer)
    with open(reader, "rb") as pipe, refused("unreachable"):
        shaky.area("p1").upload(pipe, name="a.txt")
    assert names(direct.area("p1").entries()) == ["Plans", "a.txt"]


def test_a_delete_whose_answer_was_lost_is_done(proxy, shaky, direct):
    file = direct.record("job", 1).attach("cv", b"x", name="a.txt")
    proxy.cuts = [0]
    shaky.record("job", 1).file(file).delete()
    with refused("not_found"):
        shaky.record("job", 1).file(file).delete()


def test_a_download_goes_on_where_it_broke(proxy, shaky, direct):
    content = os.urandom(1 << 20)
    direct.record("job", 1).attach("cv", content, name="a.bin")
    proxy.cuts = [300_000, 300_000]
    assert shaky.record("job", 1).field("cv").read() == content
    assert proxy.cuts == []


def test_a_download_never_mixes_two_contents(proxy, shaky, direct, tmp_path):
    document = direct.area("p1").upload(bytes(1 << 20), name="a.bin")
    proxy.cuts, proxy.on_cut = [300_000], lambda: direct.area("p1").entry(document).replace(b"1" * (1 << 20))
    with refused("stale"):
        shaky.area("p1").entry(document).download(tmp_path / "a.bin")
    assert [*tmp_path.iterdir()] == []


def test_it_gives_up_and_names_the_address(proxy, shaky):
    proxy.cuts = [0] * 4
    with pytest.raises(attache.Error, match=f"No answer from Attaché at .*:{proxy.server_address[1]}"):
        shaky.usage()
    assert proxy.cuts == [0]
