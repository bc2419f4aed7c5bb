from datetime import timedelta

from django.test import Client
from django.utils import timezone

from notify.weekly.delivery import send_due
from results.owners.assigning import update_owners
from results.owners.rules import add_rule
from tests.dashboards.story import address, signed_in
from tests.notify.stored import advise, exclude, find, lane_of


def test_a_team_gets_an_email_about_its_own_tests_and_unsubscribes_from_it_alone(project, smtp):
    lane, maintainer = lane_of(project), signed_in(project, "maintainer")
    for area in ("blas", "fft"):
        find(lane, f"{area}_flake")
        advise(lane, f"{area}_flake")
        exclude(lane, f"{area}_gone")
        add_rule(project, "name", f"{area}_*", [f"@Org/{area}"], "ann")
    update_owners(project.id)
    maintainer.post(address(project, "settings-report"), {"addresses": "ann@example.org"})
    maintainer.post(address(project, "settings-report", owner="@org/blas"), {"addresses": "ann@example.org"})

    send_due(timezone.now() + timedelta(days=7))
    whole, teams = (one.get_body(["plain"]).get_content() for one in smtp.messages)
    assert smtp.messages[1]["Subject"].startswith("NumKern, @Org/blas: 1 to disable")
    assert "blas_flake" in teams and "blas_gone" in teams and "Flaky: 1 " in teams and "fft" not in teams
    assert "fft_flake on cuda (@Org/fft)" in whole
    assert "fft" not in maintainer.get(address(project, "report-body", owner="@org/blas")).text

    Client().post(smtp.messages[1]["List-Unsubscribe"].strip("<> "))
    send_due(timezone.now() + timedelta(days=14))
    assert [one["Subject"].partition(":")[0] for one in smtp.messages[2:]] == ["NumKern"]
