"""A client that openapi-python-client makes from /openapi.json, unedited."""

import io
import subprocess
import sys

import pytest
from samples import fetch

pytest.importorskip("openapi_python_client")


def test_it_uploads_and_downloads(server, tmp_path, monkeypatch):
    (tmp_path / "openapi.json").write_bytes(fetch(f"{server.url}/openapi.json").content)
    # Its hooks only format what it has written.
    (tmp_path / "config.yml").write_text("post_hooks: []")
    command = "generate --path openapi.json --config config.yml --meta none --output-path made"
    subprocess.run(
        [sys.executable, "-m", "openapi_python_client", *command.split()], cwd=tmp_path, check=True
    )
    monkeypatch.syspath_prepend(tmp_path)
    from made import AuthenticatedClient
    from made.api.records import attach_files, download_field
    from made.models import FileForm
    from made.types import File

    client = AuthenticatedClient(server.url, server.key, httpx_args={"trust_env": False})
    job, content = ("generated", "job", "1"), bytes(range(256))
    raw = attach_files.sync(*job, client=client, body=File(io.BytesIO(content)), field="raw", name="a.bin")
    attach_files.sync(*job, client=client, copy=raw.items[0].id, field="copy")
    attach_files.sync(
        *job, client=client, body=FileForm(file=[File(io.BytesIO(content), "b.bin")]), field="form"
    )
    for field in ("raw", "copy", "form"):
        assert download_field.sync(*job, field, client=client).payload.read() == content
    assert download_field.sync(*job, "absent", client=client).code == "not_found"
