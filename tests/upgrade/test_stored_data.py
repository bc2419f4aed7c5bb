"""Today's server on the data that a release wrote: upgraded in place, and restored from its backup.

The tests share one server for each way in, and run in order. Those that change the data come last.
"""

import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from lanewatch.stack.cluster import Cluster
from lanewatch.stack.programs import programs
from tests.api import Api
from tests.marks import slow
from tests.served import Served
from tests.upgrade.access import Person, database_address, submit_to_cdash
from tests.upgrade.answers import ask, differences
from tests.upgrade.history import commit, of_day
from tests.upgrade.recording import RECORDINGS, SITE

# Retention goes by today's date, and would rightly thin data of this age if the tests ran at its hour.
SETTINGS = {"LANEWATCH_URL": SITE, "LANEWATCH_KEEP_OUTPUT_DAYS": "0", "LANEWATCH_KEEP_BRANCH_DAYS": "0"}
MAIN_PAGES = (
    *("", "recommendations/", "flaky/", "timeouts/", "timeouts/limits/", "exclusions/", "compare/", "uploads/"),
    *("quarantine/", "quarantine/decisions/", "quarantine/limits/", "runs/", "search/?q=smoke", "report/", "lanes/"),
    "activity/",
    *("settings/", "settings/lanes/", "settings/lanes/jetson/", "settings/policy/", f"commits/{commit(19)}/"),
)


def in_place(served, backup):
    """Leaves the database as the release left it, for `serve` to migrate as it starts."""
    served.home.mkdir()
    with Cluster(served.home).in_use():
        pg_restore = programs(needed="pg_restore") / "pg_restore"
        options = ["--single-transaction", f"--dbname={database_address(served.home)}"]
        subprocess.run([pg_restore, *options, backup], check=True)


def from_backup(served, backup):
    restored = served.run("restore", backup)
    assert restored.returncode == 0, restored.stderr


@pytest.fixture(scope="module", params=RECORDINGS, ids=lambda recording: recording.name)
def recording(request):
    return request.param


@pytest.fixture(scope="module", params=[from_backup, *slow(in_place)])
def upgraded(request, recording):
    with closing(Served(env=SETTINGS)) as served:
        request.param(served, recording.backup)
        served.start()
        for slug in recording.credentials["projects"]:
            api_of(served, recording, slug).settle()
        yield served


@pytest.fixture
def numkern(upgraded, recording):
    return api_of(upgraded, recording, "numkern")


@pytest.fixture(scope="module")
def people(upgraded, recording):
    """Each signed in with the old password."""
    passwords = recording.credentials["passwords"]
    return {name: Person(upgraded.url).sign_in(name, password) for name, password in passwords.items()}


def api_of(served, recording, slug):
    return Api(slug, recording.credentials["projects"][slug], served.url)


def changed_answers(served, recording, slug, paths):
    api = api_of(served, recording, slug)
    with ThreadPoolExecutor(2) as pool:
        today = dict(zip(paths, pool.map(lambda path: ask(api, served.home, path), paths), strict=True))
    recorded = recording.answers[slug]
    return [found for path in paths for found in differences(recorded[path], today[path], f"{slug} {path} ")]


def row_with(text, page):
    [row] = [row for row in page.text.split("<tr") if text in row.partition("</tr>")[0] and "</tr>" in row]
    return row.partition("</tr>")[0]


@pytest.mark.parametrize("slug", ["numkern", "leaky"])
def test_every_recorded_answer_is_still_given(upgraded, recording, slug):
    changed = changed_answers(upgraded, recording, slug, list(recording.answers[slug]))
    assert not changed, "\n".join(changed)


def test_output_that_held_secrets_keeps_its_other_lines(upgraded, recording):
    leaky = api_of(upgraded, recording, "leaky")
    [run] = leaky.list("runs/")
    [failure] = leaky.list(f"runs/{run['id']}/results/", outcome="failed")
    assert failure["output"].startswith("login.cc:5: refused\n")


def test_members_keep_their_roles(upgraded, people):
    pages = ("/p/queued/", "/p/numkern/", "/p/numkern/settings/", "/p/leaky/", "/people/")
    everyone = people | {"visitor": Person(upgraded.url)}
    assert {name: tuple(filter(person.can_open, pages)) for name, person in everyone.items()} == {
        "visitor": ("/p/queued/",),  # the public project
        "viewer": ("/p/queued/", "/p/numkern/"),
        "maintainer": ("/p/queued/", "/p/numkern/", "/p/numkern/settings/"),
        "admin": pages,
    }


def test_tokens_keep_their_scopes(upgraded, recording):
    def allowed(token):
        # The two changes are invalid, so a token that may make them gets 400 and changes nothing.
        api = Api("numkern", token, upgraded.url)
        can = {
            "upload": api.send(b"<Site/>", shard="9/2").status == 400,
            "read": api.call("GET", "runs/").status == 200,
            "manage": api.call("PATCH", "policy/", {"headroom": -1}).status == 400,
        }
        return [scope for scope in can if can[scope]]

    tokens = recording.credentials["tokens"] | {"of another project": recording.credentials["projects"]["leaky"]}
    assert {name: allowed(token) for name, token in tokens.items()} == {
        "upload": ["upload"],
        "read": ["read"],
        "manage": ["manage"],
        "revoked": [],
        "of another project": [],
    }


def test_the_weekly_email_keeps_its_schedule_and_recipients(upgraded, recording, people):
    page = people["maintainer"].open("/p/numkern/settings/report/")
    for chosen in ("3", "17", "Asia/Shanghai"):
        assert f'value="{chosen}" selected' in page.text
    assert "Subscribed" in row_with("reader@example.org", page)
    assert "Unsubscribed" in row_with("left@example.org", page)

    link_in_an_old_email = recording.credentials["unsubscribe"]["reader@example.org"]
    Person(upgraded.url).open(link_in_an_old_email, form=b"")
    assert "Unsubscribed" in row_with("reader@example.org", people["maintainer"].open("/p/numkern/settings/report/"))


def test_what_was_on_record_has_its_events_and_all_are_quiet(numkern):
    events = numkern.list("events/")
    told = {
        (lane, test_id)
        for event in events
        if event["ongoing"]
        for lane in event["lanes"]
        for test_id in event["test_ids"]
    }
    rows = numkern.list("findings/", kind=["broken", "flaky"]) + numkern.list("exclusions/")
    assert rows and {(row["lane"], row["test_id"]) for row in rows} <= told
    assert [event["title"] for event in events if not event["quiet"]] == []


def test_an_open_invitation_still_gives_its_role(upgraded, recording):
    invited = Person(upgraded.url).create_account(recording.credentials["invitation"], "invited", "made-up-password-9")
    assert invited.can_open("/p/numkern/settings/")


def test_the_main_pages_open(recording, people):
    answers = recording.answers["numkern"]
    a_run_of_each_lane = {run["lane"]: run["id"] for run in answers["runs/"]}
    pages = [
        *MAIN_PAGES,
        *(f"lanes/{lane}/" for lane in a_run_of_each_lane),
        *(f"runs/{run}/" for run in a_run_of_each_lane.values()),
        *{f"tests/{item['test_id']}/" for item in answers["findings/"] + answers["quarantine/"]},
    ]
    assert [page for page in pages if not people["maintainer"].can_open(f"/p/numkern/{page}")] == []


def test_waiting_uploads_are_stored_with_their_parameters(upgraded, recording):
    queued = api_of(upgraded, recording, "queued")
    assert {upload["state"] for upload in queued.list("uploads/")} == {"stored"}
    runs = {run["run"] or "cdash": queued.get(f"runs/{run['id']}/") for run in queued.list("runs/")}
    stored = {"runs": runs, "lane": queued.get("lanes/waiting/")}
    failed = {"counts": {"failed": 1}}
    expected = {
        "lane": {"reference": "cuda", "coverage": True, "accelerator": "rocm", "default_limit": 45},
        "runs": {
            "build-1": {
                "lane": "waiting",
                "commit": commit(1),
                "branch": "main",
                "started": "2026-03-03T09:00:00Z",
                "committed": "2026-03-03T08:30:00Z",
                "architecture": "arm64",
                "host": "board-2",
                "url": "https://ci.example.org/1",
                "facts": {"rocm": "6.1"},
                "reports": [{"source": "kernels", "shard": 2, "shards": 3, "attempt": 2} | failed],
            },
            "build-2": {"pr": "7", "trial": False, "reports": [{"partial": True} | failed]},
            "build-3": {"trial": True} | failed,
            # Update.xml, which names the commit, was stored before the upgrade.
            "cdash": {"lane": "nightly-gcc", "commit": commit(1), "branch": "main"} | failed,
        },
    }
    assert list(differences(expected, stored, "queued")) == []
    assert sorted(runs) == ["build-0", "build-1", "build-2", "build-3", "cdash"]


def test_a_rebuild_reaches_the_same_findings_and_ledger(upgraded, recording):
    rebuilt = upgraded.run("rebuild", "numkern")
    assert rebuilt.returncode == 0, rebuilt.stderr
    changed = changed_answers(upgraded, recording, "numkern", ["findings/", "exclusions/?state=all", "limit-changes/"])
    assert not changed, "\n".join(changed)


def test_an_old_upload_sent_again_is_a_repeat(recording, numkern):
    for kind, upload in recording.uploads.items():
        if kind == "cdash":
            submit_to_cdash(numkern, upload["report"].encode(), **upload["query"])
        else:
            numkern.upload(upload["report"].encode(), **upload["query"])
    numkern.settle()
    newest_first = numkern.list("uploads/")[: len(recording.uploads)]
    states = dict(zip(reversed(recording.uploads), (upload["state"] for upload in newest_first), strict=True))
    assert states == dict.fromkeys(recording.uploads, "repeat")


def test_new_results_join_the_old_tests_and_their_histories(recording, numkern):
    answers = recording.answers["numkern"]
    for kind in ("ctest", "gtest shard 0", "gtest shard 1", "second source"):
        upload = recording.uploads[kind]
        numkern.upload(upload["report"].encode(), **upload["query"] | of_day(24), wait=1)
    numkern.settle()

    assert [test["test_id"] for test in numkern.list("tests/")] == [test["test_id"] for test in answers["tests/"]]
    for lane, kind in (("cuda", "ctest"), ("cpu", "gtest shard 0")):
        [run] = numkern.list("runs/", lane=lane, commit=commit(24))
        results = numkern.list(f"runs/{run['id']}/results/")
        old_results = answers[f"runs/{recording.uploads[kind]['run_id']}/results/"]
        assert {one["test_id"]: one["outcome"] for one in results} == {
            one["test_id"]: one["outcome"] for one in old_results
        }

    # The broken test has failed once more, and its finding still dates from the first failure.
    [before] = [finding for finding in answers["findings/"] if finding["kind"] == "broken"]
    [after] = numkern.list("findings/", kind="broken")
    assert (after["test_id"], after["since_commit"]) == (before["test_id"], before["since_commit"])
    assert after["failures"] == before["failures"] + 1
    history = f"tests/{before['test_id']}/history/"
    old_runs = [result["run_id"] for result in numkern.list(history) if result["commit"] != commit(24)]
    assert old_runs == [result["run_id"] for result in answers[history]]
