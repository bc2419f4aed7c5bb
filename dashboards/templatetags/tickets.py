"""Shows an item's tickets, or the button that opens one."""

from typing import Any

from django import template
from django.template import RequestContext

from dashboards.items import Item
from notify.codehost.connection import code_host_of
from notify.codehost.models import CodeHost
from notify.codehost.tickets.asking import tickets_of

TICKETS_SHOWN = 3

register = template.Library()


@register.simple_tag(takes_context=True)
def may_open_tickets(context: RequestContext) -> bool:
    return bool(context["can_triage"] and (settings := _code_host(context)) and settings.opens_tickets)


@register.inclusion_tag("parts/tickets.html", takes_context=True)
def tickets_of_item(context: RequestContext, item: Item) -> dict[str, Any]:
    """A page calls this for each of its `items`, so all their tickets are loaded once for the request."""
    if not (settings := _code_host(context)):
        return {}
    loaded = vars(context.request)
    if "tickets" not in loaded:
        found = tickets_of({member.problem for one in context["items"] for member in one.fold})
        loaded["tickets"] = {problem: ticket for problem, ticket in found.items() if not ticket.is_lost(settings)}
    problems = sorted({member.problem for member in item.fold if member.problem})
    tickets = list(dict.fromkeys(loaded["tickets"][problem] for problem in problems if problem in loaded["tickets"]))
    lacking = [str(problem) for problem in problems if problem not in loaded["tickets"]]
    return {
        "tickets": tickets[:TICKETS_SHOWN],
        "more": max(len(tickets) - TICKETS_SHOWN, 0),
        "lacking": ",".join(lacking) if may_open_tickets(context) else "",
        "project": context["project"],
    }


def _code_host(context: RequestContext) -> CodeHost | None:
    loaded = vars(context.request)
    if "code_host" not in loaded:
        loaded["code_host"] = code_host_of(context["project"])
    settings: CodeHost | None = loaded["code_host"]
    return settings
