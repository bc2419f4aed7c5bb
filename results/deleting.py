"""Takes wrong data out again."""

from results.lanes import mark_stale
from results.models import Report, Run
from results.record import deciding


def delete_run(run: Run, actor: str) -> None:
    with deciding(run.project, run.lane, actor) as note:
        note(None, "deleted a run", f"Started {run.started:%Y-%m-%d %H:%M}, commit {run.commit or 'unknown'}.")
        mark_stale(run.project.lanes.filter(id=run.lane_id), run.at)
        run.delete()


def delete_report(report: Report, actor: str) -> None:
    run = report.run
    with deciding(run.project, run.lane, actor) as note:
        if not run.reports.exclude(id=report.id).exists():
            delete_run(run, actor)
            return
        note(None, "deleted a report", f"{report.format} of run {run.id}.")
        report.delete()
        Run.objects.filter(id=run.id).update(merged=False)
