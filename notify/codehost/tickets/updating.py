"""Opens a ticket, keeps its text up to date, and closes it when its problems are over."""

from contextlib import suppress
from datetime import datetime, timedelta

from django.db.models import Q
from django.utils import timezone

from advice.markdown_text import LONGEST_DOCUMENT
from advice.models import Quarantine
from advice.quarantine.tickets import entries_behind, link_to_ticket
from notify.codehost.hosts.errors import MissingError
from notify.codehost.hosts.interface import Host, Issue
from notify.codehost.models import CodeHost, Ticket
from notify.codehost.tickets.evidence import Evidence, gather
from notify.codehost.tickets.sections import key_of_the_same_topic, opening_mark, section, with_section
from notify.codehost.tickets.wording import text_of, title_of
from results.sql import project_lock

State = Ticket.State
LOOK_AGAIN_AFTER = timedelta(days=1)  # evidence grows, and people close tickets, with no event
CLOCKS_DIFFER = timedelta(days=1)
LONGEST_LINK = Quarantine._meta.get_field("ticket").max_length or 0


def update_ticket(ticket: Ticket, settings: CodeHost, host: Host) -> datetime | None:
    """Returns when to look again without an event, if at all."""
    evidence = gather(settings.project, ticket.problem_ids)
    look_again_at = None if evidence.is_over else timezone.now() + LOOK_AGAIN_AFTER
    if not ticket.number:
        if not (issue := _opened_earlier(ticket, host) or _open(ticket, host, evidence)):
            ticket.delete()
            return None
        ticket.store(
            state=State.OPEN, place=settings.place, number=issue.number, url=issue.url, opened_at=timezone.now()
        )
    elif ticket.place != settings.place:
        # This is another repository, unless the issue of that number has the key: then only the address is new.
        if not (issue := _issue(host, ticket.number)) or opening_mark(ticket.key) not in issue.body:
            return None
    elif not (issue := _issue(host, ticket.number)):
        ticket.store(state=State.DELETED)  # it may only be hidden for a while, so it is looked for again
        return look_again_at
    if (ticket.place, ticket.url) != (settings.place, issue.url):
        _move(ticket, settings.place, issue.url)
    _link_entries(ticket)
    _follow(ticket, host, issue, evidence)
    return look_again_at


def _issue(host: Host, number: int) -> Issue | None:
    with suppress(MissingError):
        return host.issue(number)
    return None


def _opened_earlier(ticket: Ticket, host: Host) -> Issue | None:
    """By a try that did not live to hear the answer, or by a server whose older backup has been restored since."""
    if ticket.first_tried_at:
        recent = host.own_issues(changed_since=ticket.first_tried_at - CLOCKS_DIFFER)
        if found := next((issue for issue in recent if opening_mark(ticket.key) in issue.body), None):
            return found
    replaced = Q(subjects=None, due_at=None)
    others = Ticket.objects.filter(project=ticket.project_id).exclude(id=ticket.id).exclude(replaced)
    for issue in host.own_open_issues:
        key = key_of_the_same_topic(issue.body, ticket.key)
        if key and not others.filter(key=key).exists():
            ticket.store(key=key)
            return issue
    return None


def _open(ticket: Ticket, host: Host, evidence: Evidence) -> Issue | None:
    """None if it turns out not to be needed."""
    if evidence.is_over:
        return None
    title, body = title_of(evidence), section(ticket.key, text_of(evidence))
    ticket.store(first_tried_at=ticket.first_tried_at or timezone.now())
    return host.open_issue(title, body)


def _follow(ticket: Ticket, host: Host, issue: Issue, evidence: Evidence) -> None:
    """Lanewatch closes a ticket once each time that its problem ends, and reopens only what it closed itself."""
    if not issue.is_open and ticket.state in (State.OPEN, State.CLOSED_BY_HAND, State.DELETED):
        ticket.store(state=State.CLOSED_BY_HAND)
        return
    if evidence.is_over and ticket.state == State.CLOSED:
        return  # if it is open, a person has reopened it
    should_be_open = not evidence.is_over
    body = with_section(issue.body, ticket.key, text_of(evidence))
    if body and len(body) > LONGEST_DOCUMENT:  # with what people have added
        body = None
    number = ticket.number or issue.number  # a transferred issue's own is one of its new repository
    if issue.is_open != should_be_open:
        if issue.is_open:
            ticket.store(state=State.CLOSING)
        host.edit_issue(number, body=body, is_open=should_be_open)
    elif body:
        host.edit_issue(number, body=body, is_open=None)
    ticket.store(state=State.OPEN if should_be_open else State.CLOSED)


def _move(ticket: Ticket, place: str, url: str) -> None:
    """Its repository has a new name or address, or it was transferred to another."""
    with project_lock(ticket.project_id):
        if len(url) <= LONGEST_LINK:
            link_to_ticket(ticket.project, ticket.project.quarantines.current().filter(ticket=ticket.url), url)
        ticket.store(place=place, url=url)


def _link_entries(ticket: Ticket) -> None:
    """An entry that names another ticket keeps it, unless that is an earlier one of ours which is lost."""
    replaced = Ticket.objects.filter(project=ticket.project, subjects=None).values_list("url", flat=True)
    entries = entries_behind(ticket.project, ticket.problem_ids).exclude(id__in=ticket.linked_entries)
    entries = entries.filter(ticket__in=["", *replaced])
    if len(ticket.url) <= LONGEST_LINK and entries.exists():
        with project_lock(ticket.project_id):
            ticket.store(linked_entries=ticket.linked_entries + link_to_ticket(ticket.project, entries, ticket.url))
