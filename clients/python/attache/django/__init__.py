"""Files on Django models. Add `attache.django` to INSTALLED_APPS, and set `ATTACHE = {"URL": …, "KEY": …}`."""

from .attachments import Attachment, NewFile
from .deployment import acting_as, client, tenant
from .fields import FileField, FilesField
from .lists import FileList

__all__ = ["Attachment", "FileField", "FileList", "FilesField", "NewFile", "acting_as", "client", "tenant"]
