"""Single operations on Attaché. Each one sets its scene, and returns the request that is to be observed."""

import json
from collections.abc import Callable
from functools import partial
from typing import Any

from harness import TENANT
from load.batches import FILE_BYTES, PER_RECORD, attach_and_delete, attach_form
from load.bodies import body
from load.small_files import StoredFile, check_bytes
from stores.attache import Attache

Request = Callable[[], object]
AREA = f"{TENANT}/areas/project"


def send_file(store: Attache, route: str, name: str) -> Any:
    content = body(name, FILE_BYTES)
    return json.loads(store.fetch("POST", f"{route}?name={name}", content, store.upload_headers(FILE_BYTES)))


def attached(store: Attache, name: str) -> str:
    return attach_form(store, f"job/{name}", 1)[0].path.removesuffix("/content")


def document(store: Attache, name: str) -> str:
    return str(send_file(store, f"{AREA}/documents", name)["items"][0]["id"])


def upload(store: Attache, name: str) -> Request:
    return partial(send_file, store, f"{TENANT}/records/job/{name}/files", name)


def upload_ten(store: Attache, name: str) -> Request:
    return partial(attach_form, store, f"job/{name}", 10)


def download(store: Attache, name: str) -> Request:
    return partial(check_bytes, store, attach_form(store, f"job/{name}", 1)[0], FILE_BYTES)


def read_record(store: Attache, name: str) -> Request:
    attach_form(store, f"job/{name}", 10)
    return partial(store.call, "GET", f"{TENANT}/records/job/{name}")


def list_records(store: Attache, name: str) -> Request:
    for number in range(5):
        attach_form(store, f"{name}/{number}", 1)
    return partial(store.call, "GET", f"{TENANT}/records/{name}")


def rename(store: Attache, name: str) -> Request:
    return partial(store.call, "PATCH", attached(store, name), {"name": "other.bin"})


def delete(store: Attache, name: str) -> Request:
    return partial(store.call, "DELETE", attached(store, name))


def erase(store: Attache, name: str) -> Request:
    return partial(store.call, "DELETE", f"{attached(store, name)}?permanent=true")


def stage(store: Attache, name: str) -> Request:
    return partial(send_file, store, f"{TENANT}/uploads", name)


def save(store: Attache, name: str) -> Request:
    files = {"resume": [{"upload": send_file(store, f"{TENANT}/uploads", name)["id"]}]}
    return partial(store.call, "PATCH", f"{TENANT}/records/job/{name}", {"files": files})


def area_upload(store: Attache, name: str) -> Request:
    return partial(document, store, name)


def area_download(store: Attache, name: str) -> Request:
    file = StoredFile(name, f"{AREA}/entries/{document(store, name)}/content")
    return partial(check_bytes, store, file, FILE_BYTES)


def area_list(store: Attache, name: str) -> Request:
    document(store, name)
    return partial(store.call, "GET", f"{AREA}/entries")


def to_bin(store: Attache, name: str) -> Request:
    return partial(store.call, "DELETE", f"{AREA}/entries/{document(store, name)}")


def restore(store: Attache, name: str) -> Request:
    entry = document(store, name)
    store.call("DELETE", f"{AREA}/entries/{entry}")
    return partial(store.call, "POST", f"{AREA}/bin/{entry}/restore")


def cleanup(count: int, store: Attache, name: str) -> Request:
    # What other operations deleted must not be counted here.
    store.as_admin("POST", "/v1/admin/cleanup")
    attach_and_delete(store, name, count)
    return partial(store.clean_up, count)


OPERATIONS: dict[str, tuple[str, Callable[[Attache, str], Request]]] = {
    "upload": ("upload to a new record", upload),
    "upload-10": ("upload 10 files in one form", upload_ten),
    "download": ("download", download),
    "read": ("read a record of 10 files", read_record),
    "list": ("list 5 records", list_records),
    "rename": ("rename", rename),
    "delete": ("delete", delete),
    "erase": ("permanent delete", erase),
    "stage": ("stage an upload", stage),
    "save": ("save from a staged upload", save),
    "area-upload": ("area upload", area_upload),
    "area-download": ("area download", area_download),
    "area-list": ("area listing", area_list),
    "bin": ("bin", to_bin),
    "restore": ("restore", restore),
    "cleanup-idle": ("cleanup with nothing to do", partial(cleanup, 0)),
    "cleanup": (f"cleanup of {PER_RECORD} deleted files", partial(cleanup, PER_RECORD)),
}
