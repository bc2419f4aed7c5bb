"""A verdict as a pull-request comment."""

from collections.abc import Iterator, Mapping

from advice.changes.rows import Row
from advice.gating.verdict import CommitVerdict, Verdict
from advice.markdown_text import code, sentences, within_limit
from results.identity.labels import label, parameters_of
from results.projects.tracking import USUAL_DEFAULT_BRANCHES

# Together these leave room for every lane, in all but the largest comments.
MOST_FAILURES = 80
LONGEST_COMMENT = 50_000  # that rows of changes may bring it to
MOST_CHANGES_OF_A_KIND = 20  # on one lane
MOST_PROOFS = 20


def of_run(verdict: Verdict) -> str:
    return of_commit(CommitVerdict(verdict.run.commit, verdict.state, [verdict]))


def of_commit(verdict: CommitVerdict) -> str:
    at = f" at {code(verdict.commit[:12])}" if verdict.commit and verdict.runs else ""
    lines = [f"### Lanewatch: {verdict.state}{at}"]
    if not verdict.runs:
        lines += ["", "No lane has results for this commit."]
    share = max(MOST_FAILURES // max(sum(bool(run.failures) for run in verdict.runs), 1), 1)
    parameters = parameters_of(failure.test_id for run in verdict.runs for failure in run.failures[:share])
    proofs = max(MOST_PROOFS // max(sum(bool(run.proofs) for run in verdict.runs), 1), 1)
    sections = [["", *_lane(run, share, parameters), *_proofs(run, proofs), *_coverage(run)] for run in verdict.runs]
    room = LONGEST_COMMENT - sum(len(line) + 1 for section in sections for line in section)
    changed = sum(bool(run.changes.rows) for run in verdict.runs)
    for run, section in zip(verdict.runs, sections, strict=True):
        lines += [*section, *_changes(run, room // max(changed, 1))]
    if url := next(filter(None, (run.pull_request_url for run in verdict.runs)), ""):
        lines += ["", f"[This pull request on every lane]({url})"]
    return within_limit("\n".join(lines)) + "\n"


def _lane(verdict: Verdict, most: int, parameters: Mapping[int, str]) -> Iterator[str]:
    counts = ", ".join(f"{n:,} {outcome.replace('_', ' ')}" for outcome, n in verdict.counts.items())
    heading = f"[{code(verdict.run.lane.name)}]({verdict.url}) **{verdict.state}**"
    yield f"{heading}{f' ({counts})' if counts else ''}. {sentences(verdict.note)}".strip()
    if verdict.failures:
        yield ""
    for failure in verdict.failures[:most]:
        details = ", ".join(filter(None, (failure.ending, failure.cause_kind)))
        inside = f" in {code(failure.entry)}" if failure.entry else ""
        inside += f" while running {code(failure.running)}" if failure.running else ""
        mark = f"**{failure.mark}**{', muted' if failure.muted else ''}"
        aftermath = f" {failure.aftermath}" if failure.victims else ""
        if failure.fixed_since:
            aftermath += f" **fixed on {_tracked_branch(verdict)} since: rebase** onto {code(failure.fixed_since[:12])}"
        name = code(label(failure.name, parameters[failure.test_id]))
        yield f"- {mark}: {name}{inside} ({details}, [history]({verdict.url_of(failure)})){aftermath}"
    if len(verdict.failures) > most:
        yield f"- and [{len(verdict.failures) - most:,} more]({verdict.url})"


def _coverage(verdict: Verdict) -> Iterator[str]:
    if coverage := verdict.coverage:
        against = f" against {code(coverage.compared_with[:12])}" if coverage.compared_with else ""
        files = ", ".join(f"{file['lost']:,} in {code(file['path'])}" for file in coverage.files)
        lost = f" Lost: {files}." if files else ""
        yield from ("", f"**Coverage**{against}: {sentences(coverage.summary)}{lost}")


def _proofs(verdict: Verdict, most: int) -> Iterator[str]:
    if verdict.proofs:
        yield from ("", "It is meant to fix:", "")
    for proof in verdict.proofs[:most]:
        yield f"- **{proof.state.words}**: {code(proof.name)}. {sentences(proof.summary)}"
    if len(verdict.proofs) > most:
        yield f"- and {len(verdict.proofs) - most:,} more"


def _tracked_branch(verdict: Verdict) -> str:
    branch = verdict.run.lane.tracked_branch or "main"
    return branch if branch in USUAL_DEFAULT_BRANCHES else code(branch)


def _changes(verdict: Verdict, room: int) -> Iterator[str]:
    """A summary, and as many rows as fit in `room` characters."""
    changes = verdict.changes
    if not changes.rows:
        yield from ("", sentences(changes.note)) if changes.note else ()
        return
    against = f"Against {code(changes.compared_with[:12])}: " if changes.compared_with else ""
    summary = f"{against}{changes.summary} {sentences(changes.note)}".strip()
    yield from ("", summary, "")
    room, shown = room - len(summary), 0
    for line in map(_change, changes.first(MOST_CHANGES_OF_A_KIND)):
        if (room := room - len(line) - 1) < 0:
            break
        shown += 1
        yield line
    if len(changes.rows) > shown:
        yield f"- and [{len(changes.rows) - shown:,} more]({verdict.url}changes/)"


def _change(row: Row) -> str:
    inside = f" in {code(row.entry)}" if row.entry else ""
    details = ", ".join(filter(None, (row.raise_in_words, "would run on no lane" if row.runs_nowhere else "")))
    reason = f" Reason: {code(row.reason)}" if row.reason else ""
    name = code(label(row.name, row.parameter))
    return f"- **{row.kind.words}**: {name}{inside}{f' ({details})' if details else ''}{reason}"
