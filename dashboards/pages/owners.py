"""All owners side by side, where they come from, and a person's rules and choices."""

import re
from collections import Counter
from typing import Any, NamedTuple

from django import forms
from django.contrib import messages
from django.core.exceptions import ValidationError
from django.db.models import Count, QuerySet
from django.http import Http404, HttpRequest
from django.http.response import HttpResponseBase
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from accounts.editing import EditForm, one_edit_at_a_time
from accounts.models import Scope
from accounts.plain_forms import Plain
from advice.queries import exclusions_of, findings_of
from analytics.conclusions import Kind
from dashboards.access import project_page, unless_deleted
from dashboards.listing import csv_response, paged, wants_csv
from results.identity.labels import label_on
from results.models import Codeowners, OwnerRule, Project
from results.owners.explaining import explanation_of
from results.owners.reading import NOBODY, Team, teams_of, tests_without_owner
from results.owners.rules import add_rule, checked_owners, choose_owners, remove_rule, rules_of

SPELLING = "As in CODEOWNERS, such as @org/team, separated by spaces. Empty means nobody."


class Standing(NamedTuple):
    """An owner's tests, counted."""

    owner: str
    tests: int
    broken: int
    flaky: int
    near_limit: int
    excluded: int


class OwnersField(forms.CharField):
    def __init__(self) -> None:
        super().__init__(required=False, max_length=4000, help_text=SPELLING)

    def clean(self, value: Any) -> list[str]:
        return checked_owners(re.findall(r"[^\s,]+", super().clean(value)))


class RuleForm(Plain, forms.Form):
    by = forms.ChoiceField(label="Match by", choices=[(by, by.label) for by in (OwnerRule.By.LABEL, OwnerRule.By.NAME)])
    pattern = forms.CharField(max_length=500, help_text="* stands for any text, and ? for one character.")
    owners = OwnersField()


class ChoiceForm(EditForm, forms.Form):
    owners = OwnersField()


@project_page()
def owners(request: HttpRequest, project: Project) -> HttpResponseBase:
    teams = teams_of(project.id, with_addresses=not vars(request)["visitor"])
    if teams and (unowned := tests_without_owner(project.id)):
        teams.append(Team(NOBODY, unowned))
    standings = standings_of(project, teams)
    if wants_csv(request):
        return csv_response("owners", Standing._fields, standings)
    context = {
        "page": paged(request, sorted(standings, key=lambda one: (-one.broken, -one.flaky))),
        "codeowners": Codeowners.objects.filter(project=project).exclude(text="").defer("text", "listing").first(),
        "rules": rules_of(project),
        "nobody": NOBODY,
    }
    return render(request, "pages/owners.html", context)


def team_asked_for(request: HttpRequest, project: Project) -> Team:
    """By the query's `owner`. Without one, the tests that nobody owns."""
    asked = (request.GET.get("owner") or NOBODY).lower()
    if asked == NOBODY:
        return Team(NOBODY, tests_without_owner(project.id))
    for team in teams_of(project.id, with_addresses=not vars(request)["visitor"]):
        if team.name.lower() == asked:
            return team
    raise Http404


def standings_of(project: Project, teams: list[Team]) -> list[Standing]:
    findings = findings_of(project)
    troubles = (
        findings.filter(kind=Kind.BROKEN),
        findings.filter(kind=Kind.FLAKY),
        findings.filter(kind__in=(Kind.TIMEOUT, Kind.HANG)),
        exclusions_of(project).filter(until=None, intended=False),
    )
    counts = list(map(_tests_by_owner, troubles))
    return [Standing(*team, *(by_owner[team.name.lower()] for by_owner in counts)) for team in teams]


def _tests_by_owner(rows: QuerySet[Any]) -> Counter[str]:
    tests: Counter[str] = Counter()
    for handles, count in (
        rows.order_by().values_list("test__ownership__handles").annotate(Count("test", distinct=True))
    ):
        tests.update(dict.fromkeys(handles or [NOBODY], count))
    return tests


@project_page(Scope.MANAGE)
def new_rule(request: HttpRequest, project: Project) -> HttpResponseBase:
    form = RuleForm(request.POST or None)
    if form.is_valid():
        try:
            add_rule(project, actor=request.user.get_username(), **form.cleaned_data)
        except ValidationError as error:
            form.add_error(None, error)
        else:
            messages.success(request, "The rule is added. Its tests follow in a moment.")
            return redirect("owners", project.slug)
    about = "It outranks CODEOWNERS and the earlier rules. A case inside a CTest entry also goes by that entry."
    context = {"form": form, "title": "Add a rule for owners", "about": about, "verb": "Add", "cancel": "owners"}
    return render(request, "pages/form.html", context)


@project_page(Scope.MANAGE)
@require_POST
def delete_rule(request: HttpRequest, project: Project, pk: int) -> HttpResponseBase:
    if rule := unless_deleted(project.owner_rules.all(), pk):
        remove_rule(rule, request.user.get_username())
    messages.success(request, "The rule is removed.")
    return redirect("owners", project.slug)


@project_page(Scope.TRIAGE)
@one_edit_at_a_time
def choose(request: HttpRequest, project: Project, pk: int) -> HttpResponseBase:
    test, actor = get_object_or_404(project.tests, pk=pk), request.user.get_username()
    form = ChoiceForm(request.POST or None, initial={"owners": " ".join(explanation_of(test).owners)})
    if "withdraw" in request.POST:
        choose_owners(test, None, actor)
    elif form.is_valid():
        if form.changes:
            choose_owners(test, form.changes["owners"], actor)
    else:
        context = {"form": form, "title": "Choose the owners", "name": label_on(None, test), "verb": "Save"}
        return render(request, "pages/form.html", context | {"cancel": "owners"})
    return redirect("test", project.slug, test.id)
