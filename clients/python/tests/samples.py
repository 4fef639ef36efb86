import base64

import attache
import httpx
import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import connection

PNG = base64.b64decode(
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8DwHwAFBQIAX8jx0gAAAABJRU5ErkJggg=="
)


def pdf_bytes(name):
    return b"%PDF-1.4\n" + name.encode()


def pdf(name="a.pdf"):
    return SimpleUploadedFile(name, pdf_bytes(name))


def png(name="a.png"):
    return SimpleUploadedFile(name, PNG)


def names(files):
    return [file.name for file in files]


def attached():
    """The name of every file that a row holds, as Attaché has it."""
    with connection.cursor() as cursor:
        cursor.execute("SELECT name FROM attache.attachments ORDER BY 1")
        return [name for (name,) in cursor.fetchall()]


def fetch(url):
    return httpx.get(url, trust_env=False).raise_for_status()


def refused(code):
    return pytest.raises(attache.Error, check=lambda error: error.code == code)
