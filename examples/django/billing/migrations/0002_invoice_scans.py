import attache.django
from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [
        ("billing", "0001_initial"),
    ]

    operations = [
        migrations.AddField(
            model_name="invoice",
            name="scans",
            field=attache.django.FilesField(accept=["image/*"], blank=True, max_files=20, tenant="org"),
        ),
    ]
