"""What the weekly email says. It reads stored findings only, in a fixed number of queries."""

from dataclasses import dataclass
from datetime import datetime

from django.db.models import OuterRef, QuerySet, Subquery

from accounts.mail import link
from advice.coverage.queries import standings_of
from advice.events.telling import day, details_of_exclusion, details_of_overdue
from advice.items import fold
from advice.models import Finding, LaneCoverage, Recommendation
from advice.queries import (
    exclusions_of,
    findings_of,
    overdue_quarantines,
    recommendations_of,
    timing_out_next,
    timing_out_now,
)
from analytics.conclusions import LEAST_CHORE, Action, Mode
from analytics.wording import count, duration, some_of
from notify.weekly.audience import Audience
from notify.weekly.changes import Changes, changes_since
from notify.weekly.listing import MOST_ITEMS, Listing, list_groups, list_tests, make_item
from notify.weekly.schedule import WEEK
from notify.weekly.trend import Bar, exclusion_trend
from results.models import Lane, Project
from results.owners.reading import NOBODY, teams_of

MOST_TRIALS = 2
EXCLUSIONS_ALIKE = ("since__date", "how", "reason")  # rows that agree in these fields share one line
MOST_COUNTS_IN_HEADLINE = 4
ADVICE_TITLES = {
    Action.FIX: "To fix",
    Action.SERIALIZE: "To keep apart",
    Action.DISABLE: "To disable",
    Action.RE_ENABLE: "Can come back",
    Action.TRIAL: "Worth a trial",
}
FIRST_STEPS: dict[tuple[str, str], str] = {
    (Action.DISABLE, Mode.SKIP): "Quarantine it, skipped.",
    (Action.DISABLE, Mode.MUTE): "Quarantine it, muted: it runs but blocks nothing.",
    (Action.RE_ENABLE, Mode.MUTE): "Bring it back muted first.",
}


@dataclass(frozen=True, kw_only=True)
class Digest:
    project: Project
    owner: str  # or "", for the whole project
    owns_nothing: bool
    now: datetime
    start: datetime
    newest_run: datetime | None
    quiet: bool  # nothing ran since the last email, so `changes` are those of the last week that had runs
    changes: Changes
    advice: dict[Action, Listing]
    timing_out_now: Listing
    timing_out_next: Listing
    overdue: Listing
    late: Listing
    trend: list[Bar]
    oldest: Listing
    coverage: list[LaneCoverage]  # of the lanes whose exclusions have a price

    @property
    def to_do(self) -> list[Listing]:
        most_pressing_first = [
            self.advice[Action.FIX],
            self.advice[Action.SERIALIZE],
            self.advice[Action.DISABLE],
            self.advice[Action.RE_ENABLE],
            self.timing_out_now,
            self.timing_out_next,
            self.overdue,
            self.late,
            self.advice[Action.TRIAL],
        ]
        return [listing for listing in most_pressing_first if listing.total]

    @property
    def headline(self) -> str:
        if not self.newest_run:
            return "no results yet"
        if self.owns_nothing:
            return "no test has this owner any more"
        totals = {
            "to fix": self.advice[Action.FIX].total,
            "to keep apart": self.advice[Action.SERIALIZE].total,
            "to disable": self.advice[Action.DISABLE].total,
            "can come back": self.advice[Action.RE_ENABLE].total,
            "near a timeout": self.timing_out_now.total + self.timing_out_next.total,
            "overdue": self.overdue.total,
            "to trial": self.advice[Action.TRIAL].total,
        }
        parts = [f"{total:,} {what}" for what, total in totals.items() if total][:MOST_COUNTS_IN_HEADLINE]
        if self.quiet:
            parts.append(f"no runs since {day(self.newest_run)}")
        elif self.late.total:
            parts.append(count(self.late.total, "late lane"))
        return ", ".join(parts) or "nothing to do"


def digest_of(project: Project, now: datetime, last_read: datetime | None = None, owner: str = "") -> Digest:
    """An owner's leaves out the trend and the coverage, which are of whole lanes."""
    audience = Audience(project, owner)
    findings = findings_of(project).filter(audience.tests)
    teams = {NOBODY, *(team.name.lower() for team in teams_of(project.id))} if owner else set()
    lanes = list(project.lanes.filter(retired=False))
    newest_run = max((lane.last_run_at for lane in lanes if lane.last_run_at), default=None)
    start, quiet = last_read or now - WEEK, False
    if newest_run and newest_run <= start:
        start, quiet = newest_run - WEEK, True
    return Digest(
        project=project,
        owner=owner,
        owns_nothing=bool(owner) and owner.lower() not in teams,
        now=now,
        start=start,
        newest_run=newest_run,
        quiet=quiet,
        changes=changes_since(audience, start),
        advice={action: _advice(audience, action) for action in ADVICE_TITLES},
        timing_out_now=_slow_tests(audience, "Already timing out", timing_out_now(findings)),
        timing_out_next=_slow_tests(audience, "Times out next", timing_out_next(findings)),
        overdue=_overdue(audience),
        late=_late(project.slug, lanes, newest_run),
        trend=[] if owner else exclusion_trend(project),
        oldest=_oldest_exclusions(audience),
        coverage=[] if owner else list(standings_of(project).filter(priced__gt=0)),
    )


def _advice(audience: Audience, action: Action) -> Listing:
    rows = (
        recommendations_of(audience.project).current().filter(audience.tests, action=action, priority__gte=LEAST_CHORE)
    )
    url = audience.list_url("recommendations", action=action)
    most = MOST_TRIALS if action == Action.TRIAL else MOST_ITEMS
    return list_groups(audience.project.slug, ADVICE_TITLES[action], url, rows, fold(rows), _advice_text, most)


def _advice_text(advice: Recommendation) -> str:
    first_step = FIRST_STEPS.get((advice.action, advice.mode), "")
    if advice.action == Action.SERIALIZE:
        group = advice.lane.recommendations.filter(action=advice.action, group=advice.group).exclude(id=advice.id)
        others = list(group.order_by("name").values_list("name", flat=True))
        first_step = f"Keep it apart from {some_of(others)}." if advice.lock and others else "Run it alone."
    return f"{first_step} {advice.reason}"


def _slow_tests(audience: Audience, title: str, findings: QuerySet[Finding]) -> Listing:
    advice = recommendations_of(audience.project).filter(lane=OuterRef("lane"), test=OuterRef("test"))
    rows = findings.annotate(suggested_limit=Subquery(advice.values("timeout")[:1]))
    return list_tests(audience.project.slug, title, audience.list_url("timeouts"), rows, _slow_test_text)


def _slow_test_text(finding: Finding) -> str:
    limit = vars(finding)["suggested_limit"]
    return f"{finding.summary} Suggested limit: {duration(limit)}." if limit else finding.summary


def _overdue(audience: Audience) -> Listing:
    url = audience.list_url("quarantine")
    rows = overdue_quarantines(audience.project).filter(audience.quarantines)
    return list_tests(audience.project.slug, "Quarantines overdue for review", url, rows, details_of_overdue)


def _oldest_exclusions(audience: Audience) -> Listing:
    rows = exclusions_of(audience.project).filter(audience.tests, until=None, intended=False)
    url = audience.list_url("exclusions")
    return list_tests(audience.project.slug, "Oldest exclusions", url, rows, details_of_exclusion, EXCLUSIONS_ALIKE)


def _late(slug: str, lanes: list[Lane], newest_run: datetime | None) -> Listing:
    late = [lane for lane in lanes if lane.late]
    url = link("lanes", slug)
    all_are_late = len(late) > 1 and len(late) == len(lanes)
    if newest_run and all_are_late:
        text = f"None has run since {day(newest_run)}. Check that CI still uploads."
        return Listing("Late lanes", url, len(late), [make_item("Every lane", url, "", text, alike=len(late) - 1)])
    items = [
        make_item(lane.name, link("lane", slug, lane.name), "", f"Last ran on {day(lane.last_run_at)}.")
        for lane in late[:MOST_ITEMS]
        if lane.last_run_at
    ]
    return Listing("Late lanes", url, len(late), items, left_out=len(late) - len(items))
