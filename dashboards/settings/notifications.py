"""Notification rules, and the log of what each has sent."""

from typing import Any

from django import forms
from django.contrib import messages
from django.core.exceptions import ValidationError
from django.db.models import Count, Max, Q
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.utils import timezone
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST

from accounts.editing import EditForm, one_edit_at_a_time
from accounts.mail import saved_not_sent
from accounts.models import Scope
from accounts.plain_forms import posted
from accounts.shown_once import forget_seed, redirect_to_show, seed_to_show
from accounts.tokens import secret_digest
from dashboards.access import project_page
from dashboards.listing import paged
from notify.channels.destinations import EMAIL, LONGEST_ADDRESS, WEBHOOK, Destination
from notify.rules import editing
from notify.rules.models import CHOOSABLE_KINDS, DEFAULT_KINDS, Delivery, NotificationRule
from notify.rules.sending import CLAIM
from results.models import Project

LOG_ROWS = 10  # the rule's form is below them
REFRESH_SECONDS = 2


class NeverShownInput(forms.PasswordInput):
    """Its value never comes back from the server, like a password's. It can be read while it is typed."""

    input_type = "text"


class RuleForm(EditForm, forms.Form):
    """It has a checkbox for each kind of event, named after it."""

    name = forms.CharField(max_length=100, help_text="How you will know it, such as “#ci-alerts”.")
    address = forms.CharField(
        max_length=LONGEST_ADDRESS,
        widget=NeverShownInput({"autocomplete": "off", "spellcheck": "false"}),
        help_text="An email address, the webhook address that Slack, Teams or another chat gave you, or a webhook of "
        "your own. It is stored encrypted, and never shown again.",
    )
    lanes = forms.CharField(required=False, help_text="Separated by commas. Empty means all.")
    owners = forms.CharField(
        required=False, help_text="As in CODEOWNERS, or “none” for what has no owner. Empty means all."
    )

    def __init__(self, request: HttpRequest, rule: NotificationRule | None) -> None:
        initial: dict[str, Any] = {kind: kind in (rule.events if rule else DEFAULT_KINDS) for kind in CHOOSABLE_KINDS}
        if rule:
            initial |= {"name": rule.name, "lanes": ", ".join(rule.lanes), "owners": ", ".join(rule.owners)}
        super().__init__(posted(request), initial=initial)
        self.rule = rule
        for kind in CHOOSABLE_KINDS:
            self.fields[kind.value] = forms.BooleanField(label=kind.label, required=False)
        if rule:
            address = self.fields["address"]
            address.required, address.label = False, "New address"
            address.help_text = "Empty keeps the stored one. A signed webhook gets a new signing secret with it."

    def event_boxes(self) -> list[forms.BoundField]:
        return [self[kind.value] for kind in CHOOSABLE_KINDS]

    def clean_address(self) -> Destination | None:
        return editing.clean_address(pasted) if (pasted := self.cleaned_data["address"]) else None

    def clean_lanes(self) -> list[str]:
        return editing.clean_lanes(filter(str.strip, self.cleaned_data["lanes"].split(",")))

    def clean_owners(self) -> list[str]:
        return editing.clean_owners(self.cleaned_data["owners"].replace(",", " ").split())

    def clean(self) -> None:
        self.cleaned_data["events"] = [kind.value for kind in CHOOSABLE_KINDS if self.cleaned_data.get(kind)]
        if not self.cleaned_data["events"]:
            raise ValidationError("Choose at least one event.")

    def save(self, project: Project, actor: str) -> NotificationRule | None:
        """None if it was not sent, or has errors."""
        if not self.is_valid():
            return None
        edited = ["events" if name in CHOOSABLE_KINDS else name for name in self.changes]
        names = edited if self.rule else ["name", "events", "lanes", "owners"]
        if self.cleaned_data["address"]:
            names.append("address")
        try:
            return editing.save_rule(project, self.rule, {name: self.cleaned_data[name] for name in names}, actor)
        except ValidationError as error:
            self.add_error(None, error)
            return None


@project_page(Scope.MANAGE)
def rules(request: HttpRequest, project: Project) -> HttpResponse:
    form = RuleForm(request, None)
    if saved := form.save(project, request.user.get_username()):
        messages.success(request, f"Added ({saved.channel}). Send a test to check the address.")
        return _to_its_page(request, saved, form)
    listed = project.notification_rules.order_by("name").annotate(
        waiting=Count("deliveries", filter=Q(deliveries__state=Delivery.State.WAITING)),
        last_sent_at=Max("deliveries__sent_at"),
    )
    return render(request, "settings/notifications.html", {"form": form, "rules": [_shown(one) for one in listed]})


@never_cache
@project_page(Scope.MANAGE)
@one_edit_at_a_time
def rule(request: HttpRequest, project: Project, pk: int) -> HttpResponse:
    stored = get_object_or_404(project.notification_rules, id=pk)
    form = RuleForm(request, stored)
    if saved := form.save(project, request.user.get_username()):
        messages.success(request, "Saved.")
        return _to_its_page(request, saved, form)
    context = _shown(stored) | {
        "form": form,
        "page": paged(request, stored.deliveries.order_by("-id"), LOG_ROWS),
        "is_waiting": stored.deliveries.filter(state=Delivery.State.WAITING).exists(),
        "next_try_at": max(stored.next_try_at, stored.retry_after),
    }
    if seed_to_show(request) == _mark(stored):
        context["secret"] = stored.signing_secret.reveal()
    response = render(request, "settings/notification.html", context)
    if not form.is_bound and "secret" not in context and _awaits_a_test(stored):
        response["Refresh"] = REFRESH_SECONDS  # so the result appears by itself
    return forget_seed(request, response)


@project_page(Scope.MANAGE)
@require_POST
def send_test(request: HttpRequest, project: Project, pk: int) -> HttpResponse:
    editing.queue_test(get_object_or_404(project.notification_rules, id=pk))
    messages.success(request, "A test is on its way. The log shows how it went.")
    return redirect("settings-notification", project.slug, pk)


@project_page(Scope.MANAGE)
@require_POST
def delete(request: HttpRequest, project: Project, pk: int) -> HttpResponse:
    if stored := project.notification_rules.filter(id=pk).first():
        editing.delete_rule(stored, request.user.get_username())
        messages.success(request, "The rule is deleted.")
    return redirect("settings-notifications", project.slug)


def _to_its_page(request: HttpRequest, saved: NotificationRule, form: RuleForm) -> HttpResponse:
    path = reverse("settings-notification", args=[saved.project.slug, saved.id])
    has_new_secret = saved.channel == WEBHOOK and form.cleaned_data["address"]
    return redirect_to_show(request, path, _mark(saved)) if has_new_secret else redirect(path)


def _awaits_a_test(stored: NotificationRule) -> bool:
    """Only for as long as a try can take, since reloading empties the form."""
    now = timezone.now()
    tests = stored.deliveries.filter(kind=Delivery.TEST, state=Delivery.State.WAITING, created_at__gt=now - CLAIM)
    return stored.retry_after <= now and tests.exists()


def _mark(stored: NotificationRule) -> str:
    """Names the signing secret that this browser may see once, and no later one."""
    return secret_digest(stored.signing_secret.encrypted)


def _shown(stored: NotificationRule) -> dict[str, Any]:
    warnings = editing.warnings_of(stored)
    if stored.channel == EMAIL and saved_not_sent():
        warnings.append("EMAIL_URL is not set, so emails are saved in the server's mail folder, not sent.")
    events = [kind.label for kind in CHOOSABLE_KINDS if kind in stored.events]
    return {"rule": stored, "events": events, "warnings": warnings}
