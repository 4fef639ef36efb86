import os
from argparse import REMAINDER
from typing import Any
from urllib.parse import urlsplit

from django.conf import settings
from django.core.management import BaseCommand, CommandError, CommandParser

from ....server import find_binary
from ...deployment import database, database_url, setting

RUNSERVER = ["http://127.0.0.1:8000", "http://localhost:8000"]


class Command(BaseCommand):
    help = "Runs the program `attache` with this project's database and key, as in `manage.py attache serve`."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("words", nargs=REMAINDER, help="A command of attache, and its flags")

    def handle(self, *_: Any, words: list[str], **options: Any) -> None:
        origins = [
            *(RUNSERVER if settings.DEBUG else ()),
            *(it for it in settings.CSRF_TRUSTED_ORIGINS if "*" not in it),
        ]
        url = urlsplit(setting("URL"))
        defaults = {
            "ATTACHE_ADMIN_KEY": setting("KEY"),
            "ATTACHE_DATABASE": database().vendor == "postgresql" and database_url(),
            "ATTACHE_CORS_ORIGIN": ",".join(origins),
            "ATTACHE_LISTEN": url.hostname in ("127.0.0.1", "localhost")
            and url.port
            and f"127.0.0.1:{url.port}",
        }
        environment = {name: value for name, value in defaults.items() if value} | dict(os.environ)
        try:
            os.execvpe(find_binary(), ["attache", *words], environment)
        except FileNotFoundError as error:
            raise CommandError(str(error)) from error
