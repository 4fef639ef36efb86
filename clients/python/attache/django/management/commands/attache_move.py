from typing import Any

from django.apps import apps
from django.core.exceptions import FieldDoesNotExist, ValidationError
from django.core.management import BaseCommand, CommandError, CommandParser
from django.db import models

from ...attachments import NewFile
from ...fields import BaseField


class Command(BaseCommand):
    help = "Copies the files of a models.FileField into an Attaché field that is still empty. It can be run again."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("model", help="Such as billing.Invoice")
        parser.add_argument("old", help="The models.FileField or ImageField, which stays as it is")
        parser.add_argument("new", help="The Attaché field")

    def handle(self, *_: Any, **options: Any) -> None:
        try:
            model = apps.get_model(options["model"])
            old, new = model._meta.get_field(options["old"]), model._meta.get_field(options["new"])
        except (LookupError, ValueError, FieldDoesNotExist) as error:
            raise CommandError(f"{error} Name the model as app.Model, and then two of its fields.") from error
        if not isinstance(old, models.FileField) or not isinstance(new, BaseField):
            raise CommandError("Name the models.FileField first, and then the Attaché field.")

        waiting = model._base_manager.filter(**{f"{old.name}__gt": "", new.name: [] if new.is_many else None})
        moved = left = 0
        for row in waiting.order_by("pk").iterator():
            original = getattr(row, old.name)
            try:
                with original.open("rb"):
                    files = new.column_for(row).take([NewFile(original)], row.pk)
            except (OSError, ValueError, ValidationError) as error:
                left += 1
                self.stderr.write(f"Row {row.pk}: {' '.join(getattr(error, 'messages', [str(error)]))}")
                continue
            # The application may have changed either field meanwhile.
            moved += waiting.filter(pk=row.pk, **{old.name: original.name}).update(
                **{new.name: new.to_python(files)}
            )
        self.stdout.write(f"Moved {moved} files.")
        if left:
            raise CommandError(f"{left} files were not moved. Mend what is listed above, and run this again.")
