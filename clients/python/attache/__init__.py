"""The client of Attaché. Start from `Client(url, key).tenant(name)`."""

from .answers import Answer, Entry, Event, File
from .areas import Area, EntryAt
from .client import Client, Tenant
from .content import Content
from .errors import AttacheWarning, Error
from .events import Feed, verify_webhook
from .records import Record
from .sources import Copy, Source, Upload

__all__ = [
    "Answer",
    "Area",
    "AttacheWarning",
    "Client",
    "Content",
    "Copy",
    "Entry",
    "EntryAt",
    "Error",
    "Event",
    "Feed",
    "File",
    "Record",
    "Source",
    "Tenant",
    "Upload",
    "verify_webhook",
]
