import attache
from attache.django import acting_as, client, tenant
from django.contrib.auth.decorators import login_required
from django.forms import modelform_factory
from django.http import HttpRequest, HttpResponse, HttpResponseForbidden, JsonResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.views.decorators.csrf import csrf_exempt
from django.views.decorators.http import require_POST

from .models import Invoice, Notice, Org

InvoiceForm = modelform_factory(Invoice, fields=["title", "pdf", "scans"])


def own_org(request: HttpRequest, org_id: int) -> Org:
    return get_object_or_404(Org, pk=org_id, members=request.user)


@login_required
def home(request: HttpRequest, org_id: int) -> HttpResponse:
    return render(
        request, "billing/home.html", {"org": own_org(request, org_id), "server": client().public_url}
    )


@login_required
def edit(request: HttpRequest, org_id: int, id: int | None = None) -> HttpResponse:
    org = own_org(request, org_id)
    invoice = get_object_or_404(Invoice, org=org, pk=id) if id else Invoice(org=org)
    with acting_as(request.user):
        form = InvoiceForm(request.POST or None, request.FILES or None, instance=invoice)
        if form.is_valid():
            form.save()
            return redirect("home", org_id)
        return render(request, "billing/edit.html", {"form": form})


@login_required
@require_POST
def share(request: HttpRequest, org_id: int, id: int) -> HttpResponse:
    """A page for the invoice's recipient, who has no account."""
    invoice = get_object_or_404(Invoice, org=own_org(request, org_id), pk=id)
    made = tenant(org_id).shares.create(f"records/billing_invoice/{invoice.pk}", subject=str(request.user.pk))
    return redirect(made.url)


@login_required
def folder_token(request: HttpRequest, org_id: int) -> HttpResponse:
    """Each member has one folder of the area `members`, and sees nothing beside it."""
    ours, name = tenant(own_org(request, org_id)), str(request.user.pk)
    try:
        folder = ours.area("members").create_folder(name).id
    except attache.Error as error:
        if error.code != "name_taken":
            raise
        folder = error.problem.existing_id
    return JsonResponse(
        ours.token(request.user.pk, f"areas/members/entries/{folder}", ["read", "write", "delete"])
    )


@login_required
@require_POST
def subscribe(request: HttpRequest, org_id: int) -> HttpResponse:
    org = own_org(request, org_id)
    if not org.webhook_secret:
        address = request.build_absolute_uri(reverse("webhook", args=[org_id]))
        org.webhook_secret = tenant(org).webhooks.create(address, ["file.attached", "entry.created"]).secret
        org.save()
    return redirect("home", org_id)


@csrf_exempt
@require_POST
def webhook(request: HttpRequest, org_id: int) -> HttpResponse:
    org = get_object_or_404(Org.objects.exclude(webhook_secret=""), pk=org_id)
    try:
        event = attache.verify_webhook(org.webhook_secret, request.body, request.headers)
    except attache.Error:
        return HttpResponseForbidden()
    if event.file:
        Notice.objects.get_or_create(
            id=event.id, org=org, defaults={"text": f"{event.file.name} has arrived"}
        )
    return HttpResponse(status=204)
