import io
import pickle
import queue
import threading
import zipfile
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, HTTPServer

import attache
import pytest
from attache import Copy, Upload
from samples import PNG, fetch, names, refused


class Pipe(io.BytesIO):
    def seekable(self):
        return False


def test_a_file_comes_from_a_path_from_bytes_or_from_any_stream(acme, tmp_path):
    job, path = acme.acting_as("Zoë").record("job", 42), tmp_path / "résumé & co.txt"
    path.write_bytes(b"content")
    with path.open("rb") as stream:
        files = [job.attach("cv", path), job.attach("cv", stream)]
    files += [job.attach("cv", source, name="a.txt") for source in (b"content", Pipe(b"content"))]
    assert names(files) == [path.name, path.name, "a.txt", "a.txt"]
    assert {(job.file(file).read(), file.uploader) for file in files} == {(b"content", "Zoë")}

    with pytest.raises(TypeError, match="pathlib.Path or bytes"):
        job.attach("cv", str(path))
    with path.open() as text, pytest.raises(TypeError, match="binary mode"):
        job.attach("cv", text)
    with path.open("rb") as used, pytest.raises(ValueError, match="at its end"):
        used.read()
        job.attach("cv", used)
    assert len(job.get().fields.cv.files) == 4


def test_a_save_keeps_adds_and_removes_in_one_step(acme):
    job = acme.record("job", "a/b?c#d")
    kept, dropped = (job.attach("cv", b"x", name=name) for name in ("kept.txt", "dropped.txt"))
    staged, before = acme.stage(b"new", name="new.txt"), job.get()
    saved = job.save(data={"open": True}, files={"cv": [Upload(staged), kept]}, if_match=before.etag)
    assert (names(saved.fields.cv.files), saved.data) == (["new.txt", "kept.txt"], {"open": True})
    with refused("stale"):
        job.save(files={"cv": None}, if_match=before.etag)

    job.attach("cv", Copy(dropped))
    job.file(kept).update(name="renamed.txt", metadata={"url": "/mine"})
    assert job.file(kept).get().metadata == {"url": "/mine"}
    assert zipfile.ZipFile(io.BytesIO(job.archive().read())).namelist()[1:] == [
        f"cv/{name}.txt" for name in ("new", "renamed", "dropped")
    ]
    assert [record.id for record in acme.records("job")] == ["a/b?c#d"]
    job.delete()
    assert [*acme.records("job")] == []


def test_a_refusal_carries_its_code_and_field(server, acme):
    server.client.declare("badge", {"photo": {"accept": ["image/*"]}})
    with refused("media_type_refused") as caught:
        acme.record("badge", 1).attach("photo", b"text", name="a.txt")
    error = pickle.loads(pickle.dumps(caught.value))
    assert (error.status, error.field) == (422, "photo")
    file = acme.record("badge", 1).attach("photo", PNG, name="a.png")
    assert (
        fetch(acme.file(file).link(thumbnail={"width": 8})).content
        == acme.file(file).thumbnail(width=8).read()
    )


@pytest.mark.parametrize("name", ["", ".", "..", None])
def test_a_name_cannot_address_the_place_above(acme, name):
    with pytest.raises(ValueError, match="cannot be a name"):
        acme.record("job", name)
    assert acme.record("job", "...").attach("cv", b"x", name="a.txt").size == 1


def test_a_download_can_seek_and_lands_whole(acme, tmp_path):
    job, content = acme.record("job", 1), bytes(range(256)) * 4096
    job.attach("cv", content, name="a.bin")
    with job.field("cv").open() as stream:
        stream.seek(-3, io.SEEK_END)
        assert stream.read() == content[-3:]
        stream.seek(1)
        assert stream.read(2) == content[1:3]
    job.field("cv").download(tmp_path / "copy")
    with refused("not_found"):
        job.field("other").download(tmp_path / "copy")
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [content]


def test_an_area_has_folders_versions_and_a_bin(acme):
    acme.configure({"files.versions_kept": 5})
    area = acme.area("p1")
    folder = area.create_folder("Plans")
    for number in range(5):
        plan = area.upload(b"first", name=f"{number}.txt", parent=folder, metadata={"n": number})
    assert names(area.entries(parent=folder, limit=2)) == [f"{number}.txt" for number in range(5)]
    assert names(area.entries(parent=folder, metadata={"n": 3})) == ["3.txt"]

    document = area.entry(area.at("/Plans/4.txt"))
    document.replace(b"second")
    assert (document.read(), document.version(1).read()) == (b"second", b"first")
    document.version(1).restore()
    assert [version.number for version in document.versions()] == [3, 2, 1]

    assert document.update(parent=None).parent is None
    assert names(area.batch("copy", [plan], parent=folder)) == ["4.txt"]
    document.delete()
    assert names(area.bin()) == ["4.txt"]
    area.restore(plan)
    assert zipfile.ZipFile(io.BytesIO(fetch(area.archive(plan).link()).content)).read("4.txt") == b"first"
    area.batch("bin", [plan, folder])
    area.purge(plan)
    assert names(area.bin()) == ["Plans"]
    area.empty_bin()
    assert ([*area.bin()], [*area.entries()], names(acme.areas())) == ([], [], ["p1"])


def test_a_token_opens_its_scope_until_it_is_revoked(server):
    acme = server.client.tenant("tokens")
    file = acme.record("job", 1).attach("cv", b"mine", name="a.txt")
    assert fetch(acme.links([file])[file.id]).content == b"mine"
    with attache.Client(
        server.url, acme.token("u7", "records/job/1", ["read"]).token, trust_env=False
    ) as user:
        job = user.tenant("tokens").record("job", 1)
        assert job.field("cv").read() == b"mine"
        with refused("forbidden"):
            job.delete()
        acme.revoke_tokens("u7")
        with refused("unauthorized"):
            job.get()


def test_shares_holds_and_settings(acme):
    file = acme.record("job", 1).attach("cv", b"mine", name="a.txt")
    share = acme.shares.create("records/job/1", expires_at=datetime.now(UTC) + timedelta(days=1))
    assert fetch(share.url).headers["Content-Type"].startswith("text/html")
    assert (
        acme.shares.update(share, max_downloads=3).max_downloads == acme.shares.get(share).max_downloads == 3
    )
    assert [it.id for it in acme.shares.list()] == [share.id]

    acme.record("job", 1).delete()
    acme.holds.place("dispute", reason="A claim")
    assert names(acme.holds.list()) == ["dispute"]
    assert acme.holds.get("dispute").reason == "A claim"
    with refused("held"):
        acme.file(file).erase()
    acme.holds.lift("dispute")
    acme.file(file).erase()

    acme.configure({"limits.file_bytes": 3})
    assert acme.settings()["limits.file_bytes"] == 3


def test_the_feed_goes_on_from_its_cursor(acme):
    job = acme.record("job", 1)
    for name in "abc":
        job.attach("cv", b"x", name=name)
    feed = acme.events(type="file.attached", limit=2)
    assert [event.file.name for event in feed] == [*"abc"]
    threading.Timer(0.05, lambda: job.attach("cv", b"x", name="d")).start()
    assert next(iter(acme.events(after=feed.cursor, type="file.attached", follow=True))).file.name == "d"


def test_a_webhook_is_verified_in_one_call(acme):
    received = queue.Queue()

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            received.put((self.rfile.read(int(self.headers["Content-Length"])), self.headers))
            self.send_response(204)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Handler) as handler:
        webhook = acme.webhooks.create(f"http://127.0.0.1:{handler.server_port}/", ["file.attached"])
        acme.record("job", 1).attach("cv", b"x", name="a.txt")
        handler.timeout = 60
        handler.handle_request()
    body, headers = received.get_nowait()
    assert attache.verify_webhook(webhook.secret, body, headers).file.name == "a.txt"
    other = acme.webhooks.rotate_secret(webhook).secret
    for forged in [
        (webhook.secret, body + b" ", headers),
        (webhook.secret, body, {}),
        (other, body, headers),
    ]:
        with refused("invalid_signature"):
            attache.verify_webhook(*forged)
    acme.webhooks.delete(webhook)


def test_the_fixture_gives_a_server_of_its_own(attache_client):
    assert attache_client.request("GET", "/v1/tenants")["items"] == []
