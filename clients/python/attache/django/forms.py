"""The form field and its widget, for a ModelForm and the admin."""

import json
import secrets
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

from django import forms
from django.core import signing
from django.core.exceptions import ImproperlyConfigured, ValidationError
from django.core.files.uploadedfile import UploadedFile

from . import deployment
from .attachments import Attachment, NewFile, as_attachment
from .columns import UNASSIGNED, Column, refusals_as_invalid
from .fields import BaseField

# As long as an upload waits for its save.
TOKEN_SECONDS = 24 * 3600
SIGNER_SALT = "attache.django.forms"


@dataclass(frozen=True)
class Sent:
    ids: list[str] = field(default_factory=list)
    """Of the files that were kept, and of direct uploads."""
    shown: list[str] = field(default_factory=list)
    """What the page had when it was made. Only these can be removed, so a stale form loses nothing."""
    ticket: str = ""
    files: "list[UploadedFile[Any]]" = field(default_factory=list)


class Ticket(NamedTuple):
    """What a page was made with. It is signed, since the page sends it back."""

    tenant: str
    uploader: str
    files: list[str]


def _read_ticket(signed: str, tenant: str | None) -> Ticket | None:
    try:
        ticket = Ticket(*signing.loads(signed, salt=SIGNER_SALT, max_age=TOKEN_SECONDS))
    except signing.BadSignature:
        return None
    return ticket if tenant is None or ticket.tenant in (tenant, UNASSIGNED) else None


class Choice:
    """What a user has made of one field: files kept, files new, and files refused."""

    def __init__(
        self, model_field: BaseField, instance: Any, present: list[Attachment], sent: Sent | None
    ) -> None:
        self.model_field, self._tenant = model_field, model_field.tenant_of(instance)
        self._ticket = _read_ticket(sent.ticket, self._tenant) if sent else None
        if self._ticket and getattr(instance, "pk", None) is None:
            # "Save as new" sends the page of another row, whose files are then copied.
            present = present or [as_attachment(id) for id in self._ticket.files]
        ids = [str(file.id) for file in present]
        self._sent = sent or Sent(ids, ids)
        self.shown = self._sent.shown
        self.kept = [
            file
            for id, file in zip(ids, present, strict=True)
            if id in self._sent.ids or id not in self.shown
        ]
        self._uploads = [id for id in dict.fromkeys(self._sent.ids) if id not in (*self.shown, *ids)]
        self.has_changed = bool(self.kept != present or self._uploads or self._sent.files)

    @cached_property
    def place(self) -> tuple[Column, str]:
        """Where its uploads wait, and whose they are. A form can use only its own."""
        if self._ticket:
            return self.model_field.column_in(self._ticket.tenant), self._ticket.uploader
        uploader = deployment.subject.get() or f"form {secrets.token_hex(8)}"
        return self.model_field.column_in(self._tenant), uploader

    @cached_property
    def new(self) -> tuple[dict[str, Attachment], list[ValidationError]]:
        """The accepted files by their uploads' ids, which the page sends again if the form comes back."""
        accepted, refusals = {}, []
        uploads: list[Any] = [*self._uploads, *self._sent.files]
        for upload in uploads:
            column, uploader = self.place
            try:
                id = upload if isinstance(upload, str) else self._stage(upload)
                accepted[id] = column.prepare_upload(id, uploader)
            except ValidationError as refusal:
                refusals.append(refusal)
        return accepted, refusals

    def _stage(self, upload: "UploadedFile[Any]") -> str:
        (column, uploader), file = self.place, NewFile(upload)
        tenant = deployment.tenant(column.tenant).acting_as(uploader)
        with refusals_as_invalid(file.name):
            return tenant.stage(file.rewound(), name=file.name, type=column.type, field=column.field).id

    @property
    def files(self) -> dict[str, Attachment]:
        files = [*((str(file.id), file) for file in self.kept), *self.new[0].items()]
        return dict(files if self.model_field.is_many else files[-1:])


class Widget(forms.Widget):
    """`<attache-field>`, which uploads straight to the server. Without scripts it is a plain file input."""

    template_name = "attache/field.html"
    needs_multipart_form = True

    def value_from_datadict(self, data: Any, files: Any, name: str) -> Sent:
        def all_of(source: Any, key: str) -> list[Any]:
            values = source.getlist(key) if hasattr(source, "getlist") else source.get(key)
            return [value for value in (values if isinstance(values, list) else [values]) if value]

        ticket = data.get(f"{name}-ticket", "")
        return Sent(
            [*map(str, all_of(data, name))], all_of(data, f"{name}-shown"), ticket, all_of(files, name)
        )

    def value_omitted_from_data(self, data: Any, files: Any, name: str) -> bool:
        return False

    def get_context(self, name: str, value: Choice, attrs: dict[str, Any] | None) -> dict[str, Any]:
        (column, uploader), rules = value.place, value.model_field
        # It can only stage files: the records of a tracked table take no change over HTTP.
        scope = f"records/{column.type}/new/fields/{column.field}"
        token = deployment.tenant(column.tenant).token(uploader, scope, ["add"], ttl_seconds=TOKEN_SECONDS)
        files = [
            {"id": id, "name": file.name, "size": file.size, "media_type": file.media_type}
            | ({"url": file.url, "thumbnail_url": file.thumbnail_url()} if file in value.kept else {})
            for id, file in value.files.items()
        ]
        attributes = {
            **self.build_attrs(self.attrs, attrs),
            "tenant": column.tenant,
            "type": column.type,
            "field": column.field,
            "token": token.token,
            "files": json.dumps(files),
            "multiple": rules.is_many,
            "accept": ",".join(rules.accept) or False,
            "max-files": rules.max_files or False,
            "max-bytes": rules.max_bytes or False,
        }
        kept = [str(file.id) for file in value.kept]
        return {
            "widget": {"name": name, "attrs": attributes},
            "files": files,
            "shown": dict.fromkeys([*value.shown, *kept]),
            "ticket": signing.dumps(Ticket(column.tenant, uploader, kept), salt=SIGNER_SALT),
            "script": f"{deployment.client().public_url}/elements.js",
        }


class BoundField(forms.BoundField):
    """The one place that knows the form's instance, and so its tenant."""

    field: "FormField"

    @cached_property
    def data(self) -> Choice:
        model_field, is_sent = self.field.model_field, self.form.is_bound and not self.field.disabled
        sent = (
            self.field.widget.value_from_datadict(self.form.data, self.form.files, self.html_name)
            if is_sent
            else None
        )
        return Choice(
            model_field, getattr(self.form, "instance", None), model_field.files_in(self.initial), sent
        )

    def value(self) -> Choice:
        return self.data


class FormField(forms.Field):
    widget: Any = Widget

    def __init__(self, *, model_field: BaseField, **options: Any) -> None:
        self.model_field = model_field
        # Django would compare with a hidden copy of the initial value, since the default is a callable.
        super().__init__(**{**options, "show_hidden_initial": False})
        if not isinstance(self.widget, Widget):
            raise ImproperlyConfigured(
                f"{model_field} needs attache.django.forms.Widget, or a subclass of it."
            )

    def get_bound_field(self, form: forms.BaseForm, field_name: str) -> BoundField:
        return BoundField(form, self, field_name)

    def has_changed(self, initial: Any, data: Any) -> bool:
        return bool(data.has_changed)

    def to_python(self, value: Any) -> Any:
        if not isinstance(value, Choice):
            return value
        if refusals := value.new[1]:
            raise ValidationError(refusals)
        return self.model_field.to_python([*value.files.values()])
