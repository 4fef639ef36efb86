from attache.django import FileField, FilesField
from django.db import models


class Org(models.Model):
    logo = FileField(tenant="pk", blank=True)


class Product(models.Model):
    org = models.ForeignKey(Org, models.CASCADE)
    title = models.CharField(max_length=20)
    manual = FileField(tenant="org", accept=[".pdf"], max_bytes=1000, blank=True)
    photos = FilesField(tenant="org", accept=["image/*"], max_files=3, blank=True)


class Page(models.Model):
    """Of no tenant, and on its way from Django's own field."""

    old = models.FileField(blank=True)
    new = FileField(accept=[".pdf"], blank=True)
