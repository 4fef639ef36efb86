from attache.django import FileField, FilesField
from django.conf import settings
from django.db import models


class Org(models.Model):
    """A customer, and so a tenant."""

    name = models.CharField(max_length=100)
    members = models.ManyToManyField(settings.AUTH_USER_MODEL)
    webhook_secret = models.CharField(max_length=100, blank=True, editable=False)

    def __str__(self) -> str:
        return self.name


class Invoice(models.Model):
    org = models.ForeignKey(Org, models.CASCADE)
    title = models.CharField(max_length=100)
    pdf = FileField(tenant="org", accept=[".pdf"], null=True)
    scans = FilesField(tenant="org", accept=["image/*"], max_files=20, blank=True)

    def __str__(self) -> str:
        return self.title


class Notice(models.Model):
    """What a webhook has told us. The event's id is the key, since an event may come twice."""

    id = models.UUIDField(primary_key=True)
    org = models.ForeignKey(Org, models.CASCADE)
    text = models.TextField()
