"""Owners follow the file, the rules, a person's choice and the tests themselves."""

import json

from django.db import connection
from django.test.utils import CaptureQueriesContext

from results.models import Ownership
from results.owners.assigning import update_owners
from tests.owners import CODEOWNERS, FILES, owners_by_test, send_codeowners, with_files
from tests.reports import ctest_xml
from tests.results.test_cases_in_entries import CASES, GREEN, console

BLAS, FFT = ["@NumKern/blas"], ["@numkern/fft", "ann@example.org"]


def id_of(api, name):
    return next(test["test_id"] for test in api.list("tests/") if test["test"] == name)


def why(api, name):
    return api.get(f"tests/{id_of(api, name)}/owners/")["why"]


def test_owners_follow_the_file_and_a_tests_moves_in_small_steps(api, project, monkeypatch):
    monkeypatch.setattr("results.owners.assigning.TESTS_A_TRANSACTION", 2)
    api.run(1, with_files())
    send_codeowners(api, path=".github/CODEOWNERS")
    assert owners_by_test(api) == {"Gemm.Half": BLAS, "Fft.Prime": FFT, "Io.Reads": []}
    assert why(api, "Gemm.Half") == (
        "It is defined in test/blas/gemm_test.cc, which in .github/CODEOWNERS goes by line 1 (/test/blas/)."
    )
    assert "which no line" in why(api, "Io.Reads")

    api.run(2, with_files(FILES | {"Io.Reads": "test/blas/io_test.cc", "Fft.New": "test/fft/fft_test.cc"}))
    api.run(3, with_files(FILES | {"Gemm.Half": "test/fft/gemm_test.cc"}), branch="move", pr="7")
    assert owners_by_test(api) == {"Gemm.Half": BLAS, "Fft.Prime": FFT, "Io.Reads": BLAS, "Fft.New": FFT}
    assert Ownership.objects.count() == 3
    with CaptureQueriesContext(connection) as queries:
        update_owners(project.id)
    assert len(queries) == 1

    api.post("owner-rules/", by="name", pattern="*", owners=["@all"])
    assert api.list("owners/") == [{"owner": "@all", "tests": 4}]
    api.call("DELETE", f"owner-rules/{api.list('owner-rules/')[0]['id']}/")
    assert owners_by_test(api)["Fft.New"] == FFT
    send_codeowners(api, "")
    assert not any(owners_by_test(api).values())


def test_a_choice_outranks_rules_which_outrank_the_file_and_cases_go_by_their_entry(api):
    properties = {"DEF_SOURCE_LINE": "/ci/src/test/blas/CMakeLists.txt:3", "LABELS": ["gpu", "slow"]}
    entry = {"name": "all", "command": ["t"], "properties": [{"name": k, "value": v} for k, v in properties.items()]}
    results = ctest_xml({"all": ("passed", 1, console(GREEN)), ("./test/fft", "plan[1]"): "passed"})
    api.run(1, results)
    send_codeowners(api, files=["CMakeLists.txt", "test/blas/CMakeLists.txt", "test/fft/CMakeLists.txt"])
    assert owners_by_test(api) == {"all": [], "plan[1]": FFT} | {case: [] for case in CASES}
    assert "their owners differ" in why(api, "all")

    api.run(1, json.dumps({"kind": "ctestInfo", "tests": [entry]}).encode())
    assert owners_by_test(api)[CASES[0]] == BLAS
    assert why(api, CASES[0]).startswith("Its CTest entry is registered in test/blas/CMakeLists.txt")

    api.post("owner-rules/", by="label", pattern="gp?", owners=["@gpu"])
    api.post("owner-rules/", by="name", pattern="*.Case1", owners=[])
    api.post("owner-rules/", by="name", pattern="plan[1]", owners=["@plans"])
    chosen = f"tests/{id_of(api, CASES[2])}/owners/"
    assert api.call("PUT", chosen, {"owners": ["@ann"]}).json["why"].startswith("Chosen by token tests")
    api.post("owner-rules/", by="name", pattern=CASES[2], owners=["@later"])
    owners = owners_by_test(api)
    assert [owners[name] for name in ("all", "plan[1]", *CASES[:3])] == [["@gpu"], ["@plans"], ["@gpu"], [], ["@ann"]]
    api.call("DELETE", chosen)
    assert owners_by_test(api)[CASES[2]] == ["@later"]
    assert [one["verb"] for one in api.list("decisions/", test=CASES[2])] == ["chose the owners"] * 2
    assert api.call("PUT", chosen, {"owners": ["blas team"]}).status == 400


def test_a_quarantine_follows_its_tests_owners_until_a_person_names_another(api):
    api.run(1, with_files())
    early = api.post("quarantine/", lane="cpu", test="Gemm.Half", reason="Races")
    send_codeowners(api)
    assert api.post("quarantine/", lane=None, test="Fft.Prime", reason="Races")["owner"] == ", ".join(FFT)
    api.post("quarantine/", lane="cpu", test="Io.Reads", reason="Races", owner="Bob")
    assert api.get(f"quarantine/{early['id']}/")["owner"] == BLAS[0]

    send_codeowners(api, f"{CODEOWNERS}* @new")
    assert sorted(one["owner"] for one in api.list("quarantine/")) == ["@new", "@new", "Bob"]
    assert [len(api.list("quarantine/", owner=owner)) for owner in ("@new", "bob", "none")] == [2, 1, 0]


def test_a_choice_survives_a_rename(api):
    api.run(1, {"old": "passed"})
    api.run(2, {"new": "passed"})
    old, new = id_of(api, "old"), id_of(api, "new")
    api.call("PUT", f"tests/{new}/owners/", {"owners": ["@ann"]})
    api.post("renames/", pairs=[{"old_test_id": old, "new_test_id": new}])
    assert owners_by_test(api) == owners_by_test(api, "renames/", owner="@ann") == {"new": ["@ann"]}
    assert api.list("renames/", owner="none") == []
