from django.contrib import admin

from .models import Invoice, Org

admin.site.register(Org)
admin.site.register(Invoice, list_display=["title", "org", "pdf", "scans"])
