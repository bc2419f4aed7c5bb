from django.urls import include, path
from drf_spectacular.views import SpectacularAPIView, SpectacularSwaggerSplitView

import ingest.tasks  # noqa: F401  (the bell names this task)
from ingest.cdash import Submit
from lanewatch.client_download import download
from lanewatch.health import healthz
from results.api.configuring import Projects

urlpatterns = [
    path("healthz", healthz),
    path("client/lanewatch.pyz", download),
    path("submit.php", Submit.as_view()),
    path("api/v1/projects/", Projects.as_view()),
    path("api/v1/projects/<slug:slug>/", include("ingest.urls")),
    path("api/v1/projects/<slug:slug>/", include("results.api.urls")),
    path("api/schema/", SpectacularAPIView.as_view(), name="schema"),
    path("api/docs/", SpectacularSwaggerSplitView.as_view(), name="api-docs"),
    path("", include("dashboards.urls")),
]
