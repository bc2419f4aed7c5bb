from results.models.advice import Exclusion, Finding, LaneWeek, LimitChange, Recommendation
from results.models.decisions import Decision, IntendedExclusion, Quarantine, RaisedLimit, Reply
from results.models.lanes import Lane, Snapshot
from results.models.names import Name, Test
from results.models.projects import Membership, Project, Role, Scope, Token
from results.models.runs import LimitSet, Output, Report, Roster, Run, RunResults
from results.models.scans import Scan, ScanEvent

__all__ = [
    "Decision",
    "Exclusion",
    "Finding",
    "IntendedExclusion",
    "Lane",
    "LaneWeek",
    "LimitChange",
    "LimitSet",
    "Membership",
    "Name",
    "Output",
    "Project",
    "Quarantine",
    "RaisedLimit",
    "Recommendation",
    "Reply",
    "Report",
    "Role",
    "Roster",
    "Run",
    "RunResults",
    "Scan",
    "ScanEvent",
    "Scope",
    "Snapshot",
    "Test",
    "Token",
]
