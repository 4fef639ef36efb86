import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("billing", "0002_invoice_scans"),
    ]

    operations = [
        migrations.AddField(
            model_name="org",
            name="webhook_secret",
            field=models.CharField(blank=True, editable=False, max_length=100),
        ),
        migrations.CreateModel(
            name="Notice",
            fields=[
                ("id", models.UUIDField(primary_key=True, serialize=False)),
                ("text", models.TextField()),
                ("org", models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, to="billing.org")),
            ],
        ),
    ]
