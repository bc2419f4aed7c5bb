"""A ticket's title and text. It hides what a visitor may not see, and leaves names whole, as pages do."""

import re
import shlex
from collections.abc import Iterator

from django.conf import settings

from accounts.visitors.redaction import Hide, redacted
from advice.markdown_text import block, code, printable, sentences, shortened, within_limit
from advice.models import Exclusion, Finding, Recommendation
from advice.models.problems import EXCLUDED
from analytics.conclusions import Kind
from analytics.wording import count
from lanewatch_client import cmake
from notify.codehost.tickets.evidence import Evidence
from results.commits.hashes import is_hash
from results.identity.runner_names import RunnerNames

TITLES = {
    Kind.FLAKY: "Flaky test",
    Kind.BROKEN: "Broken test",
    Kind.TIMEOUT: "Time limit",
    Kind.HANG: "Hanging test",
    Kind.COLLISION: "Fails beside other tests",
    EXCLUDED: "Excluded test",
}
LONGEST_NAME_IN_TITLE = 100  # with a joiner after each character, that is still within the hosts' 255
MOST_OWNERS = 5
FIRST_LINES, LAST_LINES, LONGEST_LINE = 10, 30, 200  # of a failure's output
LONGEST_COMMAND = 4000
REPEATS = 100  # enough to see a failure of one run in thirty, nineteen times in twenty
HANDLE = re.compile(r"@(?!all$)\w[\w-]*(?:[./][\w-]+)*", re.ASCII | re.IGNORECASE)  # GitLab's @all is everybody
# A title cannot hold code. What could begin a mention, a reference, an emoji or a link is followed by a word joiner.
SIGIL = re.compile(r"[@#!%~&$^*\[]|:(?=[\w+-]+:|//)|-(?=\d)|(?<=www)\.")
WORD_JOINER = "\u2060"


def title_of(evidence: Evidence) -> str:
    name = shortened(printable(evidence.lead.name if evidence.lead else ""), LONGEST_NAME_IN_TITLE)
    name = SIGIL.sub(rf"\g<0>{WORD_JOINER}", name).replace("`", "'")
    others = f" and {evidence.tests - 1:,} more" if evidence.tests > 1 else ""
    return f"{TITLES[evidence.kind]}: {name}{others}"


def text_of(evidence: Evidence) -> str:
    return within_limit(redacted(evidence.project, lambda hide: "\n\n".join(_Text(evidence, hide).paragraphs())))


class _Text:
    def __init__(self, evidence: Evidence, hide: Hide) -> None:
        self.evidence, self.hide = evidence, hide
        self.site = f"{settings.SITE_URL}/p/{evidence.project.slug}"

    def paragraphs(self) -> Iterator[str]:
        evidence = self.evidence
        if not evidence.lead:
            yield "**This is over.** The results behind it were deleted, or its lanes were retired."
            return
        if evidence.is_over:
            yield f"**This is over.** {self._prose(evidence.ending)}".strip()
        yield f"**Owner:** {self._owners()}"
        yield "### Evidence"
        if evidence.tests > 1 or evidence.lanes > 1:
            yield f"It concerns {count(evidence.tests, 'test')} on {count(evidence.lanes, 'lane')}."
        if rows := [*map(self._finding, evidence.findings), *map(self._exclusion, evidence.exclusions)]:
            yield "\n".join(rows)
        yield from self._output()
        yield from self._reproduction()
        if evidence.advice:
            yield "### Advice"
            yield "\n".join(map(self._advice, evidence.advice))
        yield (
            f"[Lanewatch]({self.site}/tests/{evidence.lead.test_id}/) keeps this text up to date, and closes the ticket"
            " when the problem is over. Write above or below it: an edit inside it stops the updates."
        )

    def _prose(self, text: str) -> str:
        return sentences(self.hide(text))

    def _owners(self) -> str:
        """Unlike a test's text, an owner's handle is meant to be a mention."""
        owners = [one.strip() for listed in self.evidence.owners for one in re.split(r",|\s(?=@)", listed)]
        shown = [one if HANDLE.fullmatch(one) else self._prose(one) for one in dict.fromkeys(filter(None, owners))]
        more = f" and {len(shown) - MOST_OWNERS:,} more" if len(shown) > MOST_OWNERS else ""
        return ", ".join(shown[:MOST_OWNERS]) + more if shown else "nobody yet"

    def _test(self, row: Finding | Exclusion) -> str:
        return f"- [{code(row.name)}]({self.site}/tests/{row.test_id}/) on {code(row.lane.name)}"

    def _finding(self, finding: Finding) -> str:
        until = f", until {finding.closed_at:%Y-%m-%d}" if finding.closed_at else ""
        return f"{self._test(finding)}{until}: {self._prose(finding.summary)}"

    def _exclusion(self, exclusion: Exclusion) -> str:
        since = f"{exclusion.since:%Y-%m-%d}"
        span = f"from {since} to {exclusion.until:%Y-%m-%d}" if exclusion.until else f"since {since}"
        parts = [f"{self._test(exclusion)}: **{exclusion.how}** {span}."]
        if exclusion.reason:
            parts.append(f"Reason: {self._prose(exclusion.reason).rstrip('.')}.")
        if exclusion.file:
            parts.append(f"The rule is at {code(self.hide(f'{exclusion.file}:{exclusion.line}'))}.")
        if exclusion.clean_runs_needed and not exclusion.until:
            needed = count(exclusion.clean_runs_needed, "clean run")
            parts.append(f"To return it needs {needed}, and has {exclusion.clean_runs:,}.")
        return " ".join(parts)

    def _advice(self, advice: Recommendation) -> str:
        reason = advice.reason
        for finding in self.evidence.findings:  # most reasons begin with what the evidence has said
            reason = reason.removeprefix(finding.summary)
        return f"- **{advice.action.capitalize()}** on {code(advice.lane.name)}. {self._prose(reason)}".strip()

    def _output(self) -> Iterator[str]:
        sample = self.evidence.sample
        if not sample or not sample.output.strip():
            return
        lines = self.hide(sample.output).strip().splitlines()
        if (left_out := len(lines) - FIRST_LINES - LAST_LINES) > 1:
            lines = [*lines[:FIRST_LINES], f"[{left_out:,} lines left out]", *lines[-LAST_LINES:]]
        yield f"From [a failure on {sample.run.started:%Y-%m-%d}]({self.site}/runs/{sample.run.id}/):"
        yield block(shortened(line, LONGEST_LINE) for line in lines)

    def _reproduction(self) -> Iterator[str]:
        evidence, lead = self.evidence, self.evidence.lead
        if not lead or not evidence.names:
            return
        steps = f"Build as the lane {code(lead.lane.name)} does"
        if evidence.sample and is_hash(evidence.sample.run.commit):
            steps += f", at commit {code(evidence.sample.run.commit)}"
        if evidence.exclusions and not evidence.is_over:
            steps += ", without whatever leaves the test out"
        steps += "."
        if evidence.kind == Kind.COLLISION:
            steps += " It may pass by itself, so keep the tests that it collides with running beside it."
        if isinstance(lead, Finding) and lead.host:
            steps += " It has failed on one machine only, which the test's page names."
        repeats = 1 if evidence.kind in (Kind.BROKEN, Kind.TIMEOUT) else REPEATS
        command = _command(evidence.names, repeats)
        yield "### To reproduce"
        if command and len(command) <= LONGEST_COMMAND:
            yield f"{steps} Then run:"
            yield block([command])
        else:
            yield f"{steps} Then run {code(evidence.names.shown)}{f' {repeats} times' if repeats > 1 else ''}."


def _command(names: RunnerNames, repeats: int) -> str:
    """There is none for a runner other than ctest and gtest."""
    if entry := names.entry or (names.ctest if names.under_ctest else ""):
        case = f"GTEST_FILTER={shlex.quote(names.gtest)} GTEST_ALSO_RUN_DISABLED_TESTS=1 " if names.entry else ""
        repeating = f" --repeat until-fail:{repeats}" if repeats > 1 else ""
        return f"{case}ctest --test-dir build --output-on-failure{repeating} -R {shlex.quote(cmake.exactly(entry))}"
    if names.gtest:
        repeating = f" --gtest_repeat={repeats} --gtest_break_on_failure" if repeats > 1 else ""
        return f"./BINARY --gtest_also_run_disabled_tests --gtest_filter={shlex.quote(names.gtest)}{repeating}"
    return ""
