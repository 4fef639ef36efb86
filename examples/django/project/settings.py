"""For trying the example on your own machine. PostgreSQL is found through PGHOST, PGUSER and the like."""

import os

DEBUG = True
SECRET_KEY = "only for this example"
ROOT_URLCONF = "project.urls"
STATIC_URL = "static/"
LOGIN_URL = "admin:login"
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"
DATABASES = {
    "default": {"ENGINE": "django.db.backends.postgresql", "NAME": os.environ.get("PGDATABASE", "billing")}
}

ATTACHE = {
    "URL": os.environ.get("ATTACHE_URL", "http://127.0.0.1:7070"),
    "KEY": "only-for-this-example",
    "TEST_FLAGS": ["--webhook-allow", "127.0.0.1"],
}
TEST_RUNNER = "attache.django.testing.TestRunner"

INSTALLED_APPS = [
    *(
        f"django.contrib.{app}"
        for app in ("admin", "auth", "contenttypes", "sessions", "messages", "staticfiles")
    ),
    "attache.django",
    "billing",
]
MIDDLEWARE = [
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
]
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
            ]
        },
    }
]
