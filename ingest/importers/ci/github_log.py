"""What a job's log tells that GitHub's API does not: the commit that was checked out, and the artifacts it uploaded."""

import re
from dataclasses import dataclass, field
from pathlib import Path

# The lines of actions/checkout, in the order in which they come.
_REPOSITORY = re.compile(r"Syncing repository: (\S+)$")
_REF = re.compile(r"\[command\].*\bgit(?:\.exe)?\"? checkout (?:--progress )?--force (?:-B \S+ )?(\S+)$")
_MERGE = re.compile(r"HEAD is now at [0-9a-f]+ Merge ([0-9a-f]{40,64}) into ([0-9a-f]{40,64})$")
_ASKS_FOR_COMMIT = re.compile(r"\[command\].*\bgit(?:\.exe)?\"? log -1 --format='?%H'?$")
_COMMIT = re.compile(r"'?([0-9a-f]{40,64})'?$")

# Those of actions/upload-artifact. Up to version 3, which GitHub Enterprise Server uses, it prints no id.
_UPLOADED_ID = re.compile(r"Artifact .* Artifact ID (?:is )?([0-9]+)$")
_UPLOADED_NAME = re.compile(r"Artifact (.+) has been successfully uploaded!$")
_MERGED = re.compile(r"The [0-9]+ artifact\(s\) have been successfully merged!.* Artifact ID is ([0-9]+)$")


@dataclass
class Checkout:
    ref: str = ""  # refs/remotes/origin/main, refs/remotes/pull/12/merge, refs/tags/v1 or a hash
    commit: str = ""
    merged_head: str = ""  # where it is GitHub's trial merge of a pull request
    base: str = ""


@dataclass
class LogFacts:
    checkouts: list[Checkout] = field(default_factory=list)  # of the project's own repository
    artifact_ids: set[int] = field(default_factory=set)
    artifact_names: set[str] = field(default_factory=set)


def read_facts(log: Path, repositories: set[str]) -> LogFacts:
    """`repositories` are the project's and the fork's, as owner/name in lower case."""
    facts, checkout, previous = LogFacts(), None, ""
    with log.open(encoding="utf-8", errors="replace") as lines:
        for line in lines:
            text = line.partition(" ")[2].rstrip()  # without its time
            if found := _REPOSITORY.match(text):
                checkout = Checkout() if found[1].lower() in repositories else None
            elif checkout and (found := _REF.match(text)):
                checkout.ref = found[1]
            elif checkout and checkout.ref and (found := _MERGE.match(text)):
                # Before the checkout, a runner that is reused prints the commit of its previous job in the same way.
                checkout.merged_head, checkout.base = found[1], found[2]
            elif checkout and _ASKS_FOR_COMMIT.match(previous) and (found := _COMMIT.match(text)):
                checkout.commit = found[1]
                facts.checkouts.append(checkout)
                checkout = None
            elif found := _UPLOADED_ID.match(text):
                facts.artifact_ids.add(int(found[1]))
            elif found := _UPLOADED_NAME.match(text):
                facts.artifact_names.add(found[1])
            elif found := _MERGED.match(text):  # it holds the files of other jobs
                facts.artifact_ids.discard(int(found[1]))
            previous = text
    return facts
