"""The weekly email's day and recipients."""

import re
from email.utils import getaddresses
from functools import cache
from zoneinfo import available_timezones

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.views.decorators.http import require_POST

from accounts.editing import EditForm, one_edit_at_a_time
from accounts.mail import saved_not_sent
from accounts.models import Scope
from accounts.plain_forms import AddressField, Plain
from dashboards.access import project_page
from dashboards.links import back
from dashboards.pages.owners import team_asked_for
from notify.models import ReportSchedule
from notify.recipients import add_recipient, remove_recipients
from notify.weekly.schedule import schedule_of, why_not_sent
from results.models import Project
from results.projects.record import Verb, record


@cache
def _zones() -> list[tuple[str, str]]:
    places = sorted(name for name in available_timezones() if "/" in name)
    return [(name, name.replace("_", " ")) for name in ("UTC", *places)]


class ScheduleForm(EditForm, forms.ModelForm[ReportSchedule]):
    time_zone = forms.ChoiceField(choices=_zones)

    class Meta:
        model = ReportSchedule
        fields = ["weekday", "hour", "time_zone"]


class RecipientsForm(Plain, forms.Form):
    addresses = forms.CharField(
        label="Add recipients",
        max_length=5000,
        widget=forms.Textarea({"rows": 2}),
        help_text="Addresses, separated by commas or lines. They need no account, and see test names and failures.",
    )

    def clean_addresses(self) -> list[str]:
        """As a mail client copies them too: `Name <address>; ...`."""
        addresses = []
        for line in filter(str.strip, re.split(r"[;\r\n]", self.cleaned_data["addresses"])):
            try:
                addresses += [AddressField().clean(address) for _, address in getaddresses([line.strip(", ")])]
            except forms.ValidationError as error:
                raise forms.ValidationError(f"Cannot read this as email addresses: {line}") from error
        return addresses


@project_page(Scope.MANAGE)
@one_edit_at_a_time
def report(request: HttpRequest, project: Project) -> HttpResponse:
    adding, actor = "addresses" in request.POST, request.user.get_username()
    schedule = ScheduleForm(None if adding else request.POST or None, instance=schedule_of(project))
    recipients = RecipientsForm(request.POST if adding else None)
    if schedule.is_valid():
        if schedule.changes:
            record(project, actor, Verb.CHANGED_EMAIL, str(schedule.save()))
        messages.success(request, "Saved.")
    elif recipients.is_valid():
        team = team_asked_for(request, project).name if request.GET.get("owner") else ""  # a team's page posts here
        for address in recipients.cleaned_data["addresses"]:
            if not add_recipient(project, address, actor, team).subscribed_at:
                messages.warning(request, f"{address} has unsubscribed, and stays so.")
        if team:
            return redirect(reverse("team", args=[project.slug], query={"owner": team}))
    else:
        listed = project.recipients.filter(removed=False).order_by("team", "email")
        context = {"schedule": schedule, "adding": recipients, "recipients": listed, "silence": why_not_sent(project)}
        return render(request, "settings/report.html", context | {"saved_not_sent": saved_not_sent()})
    return redirect("settings-report", project.slug)


@project_page(Scope.MANAGE)
@require_POST
def remove(request: HttpRequest, project: Project, pk: int) -> HttpResponse:
    remove_recipients(project.recipients.filter(id=pk), request.user.get_username())
    return back(request, project, "settings-report")
