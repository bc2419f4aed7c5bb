from django.urls import include, path, re_path

from dashboards.pages import (
    commit,
    compare,
    exclusions,
    flaky,
    home,
    lanes,
    overview,
    quarantine,
    recommendations,
    runs,
    search,
    test,
    timeouts,
    uploads,
)

project_pages = [
    path("", overview.overview, name="overview"),
    path("recommendations/", recommendations.recommendations, name="recommendations"),
    path("recommendations/reply/", recommendations.reply, name="reply"),
    path("flaky/", flaky.flaky, name="flaky"),
    path("timeouts/", timeouts.timeouts, name="timeouts"),
    path("timeouts/limits/", timeouts.limits, name="limit-changes"),
    path("exclusions/", exclusions.exclusions, name="exclusions"),
    path("exclusions/intended/", exclusions.intend, name="intend"),
    path("exclusions/intended/<int:pk>/remove/", exclusions.unintend, name="unintend"),
    path("quarantine/", quarantine.quarantine, name="quarantine"),
    path("quarantine/import/", quarantine.import_list, name="import-list"),
    path("quarantine/decisions/", quarantine.record, name="decisions"),
    path("quarantine/limits/", quarantine.raised_limits, name="raised-limits"),
    path("quarantine/limits/<int:pk>/withdraw/", quarantine.withdraw, name="withdraw"),
    path("quarantine/<int:pk>/", quarantine.edit, name="edit-entry"),
    path("quarantine/<int:pk>/release/", quarantine.release, name="release"),
    path("lanes/", lanes.lanes, name="lanes"),
    path("lanes/<str:name>/", lanes.lane, name="lane"),
    path("tests/<int:pk>/", test.test, name="test"),
    path("tests/<int:pk>/quarantine/", quarantine.add, name="add-entry"),
    path("runs/", runs.runs, name="runs"),
    path("runs/<int:pk>/", runs.run, name="run"),
    path("runs/<int:pk>/delete/", runs.delete, name="delete-run"),
    re_path(r"^commits/(?P<sha>[^\x00]+)/$", commit.commit, name="commit"),  # CI may name a commit by any text
    path("compare/", compare.compare, name="compare"),
    path("search/", search.search, name="search"),
    path("uploads/", uploads.uploads, name="uploads"),
    path("uploads/<int:pk>/delete/", uploads.delete, name="delete-upload"),
]

urlpatterns = [
    path("", home.home, name="home"),
    path("p/<slug:slug>/", include(project_pages)),
    path("", include("dashboards.accounts.urls")),
    path("", include("dashboards.settings.urls")),
    path("", include("dashboards.report.urls")),
]
