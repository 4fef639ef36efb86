from django.apps import AppConfig, apps
from django.core import checks
from django.db.models.signals import post_save, pre_migrate, pre_save

from .checks import check_settings
from .schema import extend_schema_editors, install_schema
from .signals import settle_after_saving, store_before_saving


class AttacheConfig(AppConfig):
    name = "attache.django"
    label = "attache"
    verbose_name = "Attaché"

    def ready(self) -> None:
        extend_schema_editors()
        checks.register(check_settings)
        pre_migrate.connect(install_schema)
        pre_save.connect(store_before_saving)
        post_save.connect(settle_after_saving)
        if apps.is_installed("rest_framework"):
            from .rest import register

            register()
