"""Which lanes a pull request's head can be expected to hear from."""

from datetime import timedelta

from django.db.models import Count, QuerySet
from django.utils import timezone

from results.commits.hashes import may_be_same
from results.commits.merges import head_of
from results.models import Project, Run

RUNS_SEARCHED = 200
# A lane is usual if it ran on most of the last week's pull requests. The last hours' are left out, since the slowest
# lanes have yet to report on those.
USUAL_SHARE, FEWEST_PULL_REQUESTS = 0.75, 4
OLDEST, NEWEST = timedelta(days=7), timedelta(hours=6)


def expected_lanes(project: Project, number: int, tested: list[str]) -> set[str]:
    """Their names. `tested` are the head and its merges."""
    runs = project.runs.filter(trial=False, lane__retired=False).exclude(pr="").exclude(gap=Run.Gap.ONLY_COVERAGE)
    return _of_the_push_before(runs.filter(pr=str(number)), tested) | _usual(runs)


def _of_the_push_before(runs: QuerySet[Run], tested: list[str]) -> set[str]:
    newest_first = runs.select_related("lane").only("commit", "pr_head", "lane__name").order_by("-started")
    earlier = [run for run in newest_first[:RUNS_SEARCHED] if not any(may_be_same(head_of(run), one) for one in tested)]
    return {run.lane.name for run in earlier if may_be_same(head_of(run), head_of(earlier[0]))}


def _usual(runs: QuerySet[Run]) -> set[str]:
    now = timezone.now()
    sample, pull_requests = runs.filter(started__range=(now - OLDEST, now - NEWEST)), Count("pr", distinct=True)
    in_all = sample.aggregate(ran=pull_requests)["ran"]
    if in_all < FEWEST_PULL_REQUESTS:
        return set()
    by_lane = sample.values_list("lane__name").annotate(ran=pull_requests)
    return {lane for lane, ran in by_lane if ran >= USUAL_SHARE * in_all}
