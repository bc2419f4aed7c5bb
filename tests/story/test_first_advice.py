from tests.client.tools import report_of, run_ctest
from tests.story.reading import advice


def test_real_reports_sent_over_http_get_the_flaky_test_recommended(api, checkout, monkeypatch, tmp_path):
    monkeypatch.setenv("BUGS", "race")
    monkeypatch.setenv("RAN_RING", str(tmp_path / "ring"))
    for _ in range(11):
        commit = checkout.commit()
        run_ctest("ctest", checkout.build)
        api.upload(report_of(checkout.build), lane="gpu", commit=commit, branch="main")

    [(what, item)] = advice(api).items()
    assert what == ("disable", "gpu", "Allreduce.Ring")
    assert "4 of" in item["reason"]
    assert [(one["kind"], one["test"]) for one in api.list("findings/")] == [("flaky", "Allreduce.Ring")]
