import pytest

from tests.story.reading import advice

CTEST = ("ctest", "--", "--test-dir", "build")
POOL = "test_pool_op"
GUARD = "if(WITH_COVERAGE)\n  list(REMOVE_ITEM OPERATORS pool)\nendif()\n"


@pytest.mark.slow
def test_a_case_dropped_from_the_coverage_build_is_proved_and_brought_back(api, checkout, ci):
    def change_guards(guards):
        (checkout.folder / "guards.cmake").write_text(guards)
        commit = checkout.commit()
        checkout.configure(coverage="ON")
        return commit

    change_guards("")
    assert ci("coverage", *CTEST).code == 0
    dropped_at = change_guards(GUARD)
    for _ in range(3):
        assert ci("coverage", *CTEST).code == 0
        checkout.commit()
    checkout.configure(coverage="OFF")
    assert ci("cpu", *CTEST).code == 0

    [(what, item)] = advice(api).items()
    assert what == ("trial", "coverage", POOL)
    assert "Lift that guard on a branch" in item["steps"]
    [exclusion] = api.list("exclusions/")
    assert (exclusion["lane"], exclusion["how"], exclusion["since_commit"]) == ("coverage", "absent", dropped_at)

    checkout.call("git", "checkout", "-b", "lift-the-guard")
    change_guards("")
    run_it, send_it = item["paste"].splitlines()
    for _ in range(10):
        if ("re-enable", "coverage", POOL) in advice(api):
            break
        checkout.commit()
        checkout.call("sh", "-c", run_it)
        assert ci("coverage", *send_it.split()[2:]).code == 0

    [(what, item)] = advice(api).items()
    assert what == ("re-enable", "coverage", POOL)
    assert item["steps"].startswith("Merge branch lift-the-guard")
    assert len(api.list("exclusions/")) == 1  # a trial brings nothing back by itself

    checkout.call("git", "checkout", "main")
    checkout.call("git", "merge", "--ff-only", "lift-the-guard")
    checkout.configure(coverage="ON")
    assert ci("coverage", *CTEST).code == 0
    assert api.list(f"tests/{exclusion['test_id']}/history/", lane="coverage")[0]["outcome"] == "passed"
    assert advice(api) == {}
    assert api.list("exclusions/") == []
