from billing import views
from django.contrib import admin
from django.urls import path

urlpatterns = [
    path("admin/", admin.site.urls),
    path("<int:org_id>/", views.home, name="home"),
    path("<int:org_id>/invoices/new", views.edit, name="new"),
    path("<int:org_id>/invoices/<int:id>", views.edit, name="edit"),
    path("<int:org_id>/invoices/<int:id>/share", views.share, name="share"),
    path("<int:org_id>/folder-token", views.folder_token, name="folder-token"),
    path("<int:org_id>/subscribe", views.subscribe, name="subscribe"),
    path("<int:org_id>/webhook", views.webhook, name="webhook"),
]
