"""Suggested renames, and saying that two names are one test."""

from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpRequest
from django.http.response import HttpResponseBase
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from accounts.models import Scope
from advice import renames
from analytics.wording import count
from api.filters import SuggestedRenameFilter
from dashboards.access import project_page, unless_deleted
from dashboards.links import back
from dashboards.listing import filtered, grouped
from results.identity.labels import label_on
from results.identity.lookup import tests_named
from results.models import FormerName, Project, Test

SUGGESTIONS_SHOWN = 50
LONGEST_ID = 10  # digits
UNDO = "The test's page can undo it."


class OtherNameForm(forms.Form):
    other = forms.CharField(
        label="Its other name",
        help_text=f"Or the number in that test's address. The two get one history, under the newer name. {UNDO}",
    )

    def __init__(self, test: Test, *args: Any) -> None:
        super().__init__(*args)
        self.test = test

    def clean_other(self) -> int:
        name, project = self.cleaned_data["other"], self.test.project
        ids = tests_named(project, [name]).get(name, set())
        if not ids and name.isdecimal() and len(name) <= LONGEST_ID:
            ids = set(project.tests.filter(id=int(name)).values_list("id", flat=True))
        others = ids - {self.test.id}
        if not others:
            raise forms.ValidationError("No other test has that name.")
        if len(others) > 1:
            raise forms.ValidationError(f"{len(others)} tests have that name. Give the number in its page's address.")
        return others.pop()


@project_page()
def suggestions(request: HttpRequest, project: Project) -> HttpResponseBase:
    """A suite or family is answered as a whole, so it is shown whole if any of its cases is the owner's."""
    everything = renames.suggestions_of(project)
    wanted = set(filtered(request, SuggestedRenameFilter, everything).values_list("old_group", "new_group"))
    groups = grouped((key, one) for one in everything if (key := (one.old_group, one.new_group)) in wanted)
    context = {"groups": list(groups.values())[:SUGGESTIONS_SHOWN], "more": max(len(groups) - SUGGESTIONS_SHOWN, 0)}
    return render(request, "pages/renames.html", context)


@project_page(Scope.TRIAGE)
@require_POST
def answer(request: HttpRequest, project: Project, pk: int) -> HttpResponseBase:
    """For the whole suite or family that the suggestion is part of."""
    current, actor = renames.suggestions_of(project), request.user.get_username()
    if not (chosen := current.filter(id=pk).first()):
        messages.warning(request, "That suggestion has been answered since you opened the page.")
        return redirect("renames", project.slug)
    group = list(current.filter(old_group=chosen.old_group, new_group=chosen.new_group))
    if request.POST.get("answer") != "same":
        renames.deny(project, group, actor)
        messages.success(request, "They stay apart.")
        return back(request, project, "renames")
    try:
        renames.join(project, [(one.old_id, one.new_id) for one in group], actor)
    except renames.NotOneTestError as refusal:
        messages.error(request, str(refusal))
        return back(request, project, "renames")
    messages.success(request, f"{count(len(group), 'test')} took the new name, with history and decisions. {UNDO}")
    if "on_test_page" in request.POST:  # the new name's page has gone
        return redirect("test", project.slug, chosen.old_id)
    return back(request, project, "renames")


@project_page(Scope.TRIAGE)
def join(request: HttpRequest, project: Project, pk: int) -> HttpResponseBase:
    test = get_object_or_404(project.tests, pk=pk)
    form = OtherNameForm(test, request.POST or None)
    if form.is_valid():
        old, new = sorted((test.id, form.cleaned_data["other"]))  # ids are given in the order of first appearance
        try:
            renames.join(project, [(old, new)], request.user.get_username())
        except renames.NotOneTestError as refusal:
            form.add_error("other", str(refusal))
        else:
            messages.success(request, "They are one test.")
            return redirect("test", project.slug, old)
    context = {"form": form, "title": "Join two names of one test", "name": label_on(None, test), "verb": "Same test"}
    return render(request, "pages/form.html", context | {"cancel": "renames"})


@project_page(Scope.TRIAGE)
@require_POST
def part(request: HttpRequest, project: Project, pk: int) -> HttpResponseBase:
    if not (former := unless_deleted(FormerName.objects.filter(project=project), pk)):
        messages.info(request, "That has been undone since you opened the page.")
        return back(request, project, "renames")
    renames.part(former, request.user.get_username())
    messages.success(request, "They are two tests again. The decisions stay with this one.")
    return redirect("test", project.slug, former.test_id)
