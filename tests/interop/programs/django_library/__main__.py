"""A library on Django's MongoDB backend: migrations, the ORM, transactions and the admin site."""

import sys
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory

import django
from django.conf import settings
from django.core.management import call_command
from library import KEY

MIGRATED = ("admin", "auth", "contenttypes", "library")

settings.configure(
    SECRET_KEY="for this program alone",
    ALLOWED_HOSTS=["testserver"],
    ROOT_URLCONF="library.urls",
    TIME_ZONE="UTC",
    STATIC_URL="static/",
    DATABASES={
        "default": {"ENGINE": "django_mongodb_backend", "HOST": sys.argv[1], "NAME": "library"}
    },
    DATABASE_ROUTERS=["django_mongodb_backend.routers.MongoRouter"],
    DEFAULT_AUTO_FIELD=KEY,
    INSTALLED_APPS=[
        "library.Admin",
        "library.Auth",
        "library.ContentTypes",
        "django.contrib.sessions",
        "library",
    ],
    MIGRATION_MODULES={app: f"{app}_migrations" for app in MIGRATED},
    MIDDLEWARE=[
        "django.contrib.sessions.middleware.SessionMiddleware",
        "django.contrib.auth.middleware.AuthenticationMiddleware",
        "django.contrib.messages.middleware.MessageMiddleware",
    ],
    TEMPLATES=[{"BACKEND": "django.template.backends.django.DjangoTemplates", "APP_DIRS": True}],
)
django.setup()

with TemporaryDirectory() as folder:
    sys.path.append(folder)
    for package in settings.MIGRATION_MODULES.values():
        Path(folder, package).mkdir()
        Path(folder, package, "__init__.py").touch()
    call_command("makemigrations", *MIGRATED, verbosity=0, skip_checks=True)
    call_command("migrate", skip_checks=True)
    stories = import_module("library.stories")  # it needs the models, and they the settings
    stories.stock()
    stories.report()
    stories.lend()
    stories.administer()
    stories.change_schema()
