"""The serializer field for Django REST framework. A ModelSerializer picks it by itself."""

from typing import Any

from django.core.exceptions import ValidationError
from django.core.files.uploadedfile import UploadedFile
from rest_framework import fields, serializers

from .attachments import Attachment, NewFile
from .fields import BaseField


class AttachmentField(serializers.ModelField):
    """Takes files, the ids of the row's own files, and the ids of uploads that the request's user has staged."""

    model_field: BaseField

    def get_value(self, dictionary: Any) -> Any:
        if self.field_name not in dictionary:
            return fields.empty
        if not hasattr(dictionary, "getlist"):
            return dictionary[self.field_name] or ([] if self.model_field.is_many else None)
        # A form's file input that nobody touched is sent empty, and must not remove anything.
        items = [item for item in dictionary.getlist(self.field_name) if item]
        return fields.empty if not items else items if self.model_field.is_many else items[-1]

    def to_representation(self, instance: Any) -> Any:
        files = [
            {
                "id": str(file.id),
                "name": file.name,
                "media_type": file.media_type,
                "size": file.size,
                "url": file.url,
            }
            for file in self.model_field.held_by(instance).files
        ]
        return files if self.model_field.is_many else next(iter(files), None)

    def to_internal_value(self, data: Any) -> Any:
        model_field, instance = self.model_field, self.parent.instance
        if isinstance(data, list) != model_field.is_many:
            raise ValidationError(
                "Send a list of files." if model_field.is_many else "Send one file.", "invalid"
            )
        items = data if model_field.is_many else [data]
        present = model_field.held_by(instance).files if isinstance(instance, model_field.model) else ()
        if model_field.max_files and len(items) > max(model_field.max_files, len(present)):
            raise model_field.too_many()
        tenant = self.context.get("tenant")
        column = model_field.column_in(
            str(getattr(tenant, "pk", tenant)) if tenant else model_field.tenant_of(instance)
        )
        user = getattr(getattr(self.context.get("request"), "user", None), "pk", None)

        def take(item: Any) -> Attachment:
            if isinstance(item, UploadedFile):
                return column.take([NewFile(item)], None)[0]
            id = str(item.get("id") if isinstance(item, dict) else item)
            if kept := next((file for file in present if str(file.id) == id), None):
                return kept
            if user is None:
                raise ValidationError("Send a file, or the id of one that is already here.", "invalid")
            return column.prepare_upload(id, str(user))

        return model_field.to_python([take(item) for item in items])


def register() -> None:
    serializers.ModelSerializer.serializer_field_mapping[BaseField] = AttachmentField
