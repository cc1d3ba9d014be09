"""What the librarians do."""

from datetime import date
from decimal import Decimal

from django.contrib.admin.models import LogEntry
from django.contrib.auth.models import User
from django.db import IntegrityError, connection, migrations, models
from django.db.migrations.executor import MigrationExecutor
from django.db.models import Avg, Count, Exists, F, Max, OuterRef, Q, Subquery, Sum
from django.db.models.functions import ExtractYear, Length, TruncMonth, Upper
from django.test import Client
from django_mongodb_backend import transaction

from library.models import Address, Author, Book


def stock():
    austen, eliot, _ = Author.objects.bulk_create(
        Author(name=name, address=Address(city=city))
        for name, city in [("Austen", "Bath"), ("Eliot", "London"), ("Keats", "London")]
    )
    for title, author, published, price, genres, pages in [
        ("Emma", austen, date(1815, 12, 23), "7.50", ["comedy", "romance"], 474),
        ("Persuasion", austen, date(1817, 12, 20), "6.25", ["romance"], 249),
        ("Middlemarch", eliot, date(1871, 12, 1), "12.00", ["history"], 880),
    ]:
        facts = {"published": published, "price": Decimal(price), "genres": genres}
        Book.objects.create(title=title, author=author, details={"pages": pages}, **facts)


def report():
    books, authors = Book.objects.order_by("title"), Author.objects.order_by("name")
    own = Book.objects.filter(author=OuterRef("pk"))
    latest = Subquery(own.order_by("-published").values("title")[:1])
    for rows in [
        books.filter(Q(author__address__city="Bath") & ~Q(price__lt=7) | Q(title__iendswith="CH")),
        books.filter(genres__contains=["romance"], details__pages__gt=300),
        books.values_list(Upper("title"), Length("title"), ExtractYear("published")),
        books.values_list(TruncMonth("published")).annotate(Count("id")).order_by("published"),
        authors.annotate(n=Count("books"), worth=Sum("books__price")).values("name", "n", "worth"),
        authors.filter(~Exists(own)).values_list("name"),
        authors.values_list("name", latest),
    ]:
        print(list(rows))
    print(books.aggregate(Avg("price"), Max("published"), Count("author", distinct=True)))


def lend():
    with transaction.atomic():
        print(Book.objects.filter(price__lt=10).update(copies=F("copies") - 1))
    try:
        with transaction.atomic():
            Book.objects.update(copies=0)
            Author.objects.create(name="Eliot", address=Address(city="Nuneaton"))
    except IntegrityError as error:
        print("rolled back:", str(error).partition(", full error")[0])
    print(list(Book.objects.order_by("title").values_list("title", "copies")))


def administer():
    browser = Client()
    browser.force_login(User.objects.create_superuser("root"))
    for query in ["", "q=aust", "published__year=1871", "copies=1&_facets=1"]:
        page = browser.get(f"/admin/library/book/?{query}")
        print(page.status_code, list(page.context_data["cl"].result_list))
    emma = Book.objects.get(title="Emma")
    page = browser.post(f"/admin/library/book/{emma.pk}/delete/", {"post": "yes"})
    print(page.status_code, Book.objects.count(), list(map(str, LogEntry.objects.all())))


def change_schema():
    migration = migrations.Migration("0002_shelves", "library")
    migration.operations = [
        migrations.AddField("book", "shelf", models.IntegerField(default=7, db_index=True)),
        migrations.RenameField("book", "copies", "stock"),
        migrations.RemoveField("book", "details"),
        migrations.RenameModel("Book", "Volume"),
    ]
    executor = MigrationExecutor(connection)
    executor.apply_migration(executor.loader.project_state(), migration)
    volumes = connection.get_collection("library_volume")
    print(list(volumes.find({}, {"_id": 0, "author_id": 0})), volumes.index_information())
    print(connection.introspection.table_names())
