"""Decides that a ticket is to be opened. A worker opens it."""

from collections.abc import Collection

from advice.models import Exclusion
from advice.models.problems import EXCLUDED
from advice.problems import extents_of
from analytics.conclusions import How
from analytics.wording import count
from notify.codehost.connection import code_host_of
from notify.codehost.models import Ticket, TicketSubject
from notify.codehost.tickets.sections import new_key
from results.models import Project
from results.projects.record import AUTOMATIC, Verb, record
from results.sql import project_lock


class NoTicketError(Exception):
    """Its text says why, to a person."""


def tickets_of(problem_ids: Collection[int]) -> dict[int, Ticket]:
    """By problem."""
    subjects = TicketSubject.objects.filter(problem__in=problem_ids).select_related("ticket")
    return {subject.problem_id: subject.ticket for subject in subjects}


def ask_for_ticket(project: Project, problem_ids: Collection[int], actor: str) -> tuple[Ticket, bool]:
    """One for those of an item's problems that have none. Returns the item's ticket, and whether it is new."""
    with project_lock(project.id):
        settings = code_host_of(project)
        if not settings or not settings.opens_tickets:
            raise NoTicketError("This project opens no tickets. A maintainer can turn them on in Settings, Code host.")
        problems = project.problems.filter(id__in=problem_ids)
        tickets = tickets_of(list(problems.values_list("id", flat=True)))
        standing = {problem: ticket for problem, ticket in tickets.items() if not ticket.is_lost(settings)}
        if lacking := list(problems.filter(closed_at=None).exclude(id__in=standing).values_list("id", flat=True)):
            Ticket.objects.filter(subjects__problem__in=lacking).update(due_at=None)  # the lost ones, which it replaces
            TicketSubject.objects.filter(problem__in=lacking).delete()
            [key] = _new_keys(project, [min(lacking)])
            ticket = Ticket.objects.create(project=project, asked_by=actor, key=key)
            TicketSubject.objects.bulk_create(TicketSubject(problem_id=problem, ticket=ticket) for problem in lacking)
            more = f" and {len(lacking) - 1:,} more" if len(lacking) > 1 else ""
            record(project, actor, Verb.ASKED_FOR_TICKET, f"For problem {min(lacking)}{more}")
            return ticket, True
        if not standing:
            raise NoTicketError("There is no open problem to write a ticket about.")
        return standing[min(standing)], False


def ask_for_quarantines(project: Project, problem_ids: Collection[int]) -> None:
    """One for each of these problems that has a test in quarantine with no ticket, of ours or of a person's.

    Call it under `project_lock`.
    """
    entries = project.quarantines.current()
    quarantined = Exclusion.objects.current().filter(problem__in=problem_ids, how=How.QUARANTINED)
    unattended = quarantined.filter(test__in=entries.values("test")).exclude(
        test__in=entries.exclude(ticket="").values("test")
    )
    lacking = sorted(set(unattended.values_list("problem", flat=True)) - tickets_of(problem_ids).keys())
    if lacking:
        keys = _new_keys(project, lacking)
        tickets = Ticket.objects.bulk_create(Ticket(project=project, asked_by=AUTOMATIC, key=key) for key in keys)
        TicketSubject.objects.bulk_create(
            TicketSubject(problem_id=problem, ticket=ticket) for problem, ticket in zip(lacking, tickets, strict=True)
        )
        record(project, AUTOMATIC, Verb.ASKED_FOR_TICKET, f"For {count(len(lacking), 'problem')} in quarantine")


def _new_keys(project: Project, problem_ids: Collection[int]) -> list[str]:
    """In the order of their ids. A topic is one that the same trouble would get again on a restored server."""
    keys, extents = [], extents_of(problem_ids)
    for problem in project.problems.filter(id__in=problem_ids).order_by("id"):
        # The subject of an exclusion is the moment at which it began, so that goes by its first test.
        subject = min(extents[problem.id].test_ids, default=0) if problem.kind == EXCLUDED else problem.subject
        keys.append(new_key(f"{project.slug} {problem.kind} {subject}"))
    return keys
