"""The button that opens a ticket for an item, or for a quarantine entry."""

from django.contrib import messages
from django.core.exceptions import BadRequest
from django.http import HttpRequest
from django.http.response import HttpResponseBase
from django.shortcuts import get_object_or_404
from django.views.decorators.http import require_POST

from accounts.models import Scope
from advice.quarantine.tickets import problems_behind
from dashboards.access import project_page
from dashboards.links import back
from notify.codehost.tickets.asking import NoTicketError, ask_for_ticket
from results.models import Project

MOST_DIGITS = 18  # of an id


@project_page(Scope.TRIAGE)
@require_POST
def open_ticket(request: HttpRequest, project: Project) -> HttpResponseBase:
    try:
        ticket, _ = ask_for_ticket(project, _problems(request, project), request.user.get_username())
    except NoTicketError as error:
        messages.warning(request, str(error))
    else:
        opening = "The ticket is being opened. A link to it will appear here."
        messages.success(request, f"It has ticket {ticket.number} already." if ticket.number else opening)
    return back(request, project, "recommendations")


def _problems(request: HttpRequest, project: Project) -> list[int]:
    entry = request.POST.get("entry", "")
    ids = [entry] if entry else request.POST.get("problems", "").split(",")
    if not all(pk.isdecimal() and len(pk) <= MOST_DIGITS for pk in ids):
        raise BadRequest
    return problems_behind(get_object_or_404(project.quarantines, id=entry)) if entry else [int(pk) for pk in ids]
