"""Authors and their books, and the admin site for them."""

from django.contrib import admin
from django.db import models
from django_mongodb_backend.fields import ArrayField, EmbeddedModelField
from django_mongodb_backend.models import EmbeddedModel


class Address(EmbeddedModel):
    city = models.CharField(max_length=50)


class Author(models.Model):
    name = models.CharField(max_length=50, unique=True)
    address = EmbeddedModelField(Address)


class Book(models.Model):
    title = models.CharField(max_length=100, db_index=True)
    author = models.ForeignKey(Author, models.CASCADE, related_name="books")
    published = models.DateField()
    price = models.DecimalField(max_digits=6, decimal_places=2)
    copies = models.IntegerField(default=2)
    genres = ArrayField(models.CharField(max_length=20))
    details = models.JSONField(default=dict)

    class Meta:
        unique_together = (("author", "title"),)

    def __str__(self):
        return self.title


@admin.register(Book)
class BookAdmin(admin.ModelAdmin):
    date_hierarchy = "published"
    list_filter = ("author__name", "copies")
    ordering = ("-published",)
    search_fields = ("title", "author__name")
