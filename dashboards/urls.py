from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import include, path

from dashboards.access import project_page
from dashboards.pages import home


@project_page()
def frame(request: HttpRequest, project: object, **parts: object) -> HttpResponse:
    return render(request, "base.html")


project_pages = [
    path("", frame, name="overview"),
    *(
        path(f"{name}/", frame, name=name)
        for name in ("recommendations", "flaky", "timeouts", "exclusions", "quarantine", "lanes", "runs")
    ),
    *(path(f"{name}/", frame, name=name) for name in ("compare", "search", "uploads")),
    path("lanes/<str:name>/", frame, name="lane"),
    path("tests/<int:pk>/", frame, name="test"),
    path("runs/<int:pk>/", frame, name="run"),
    path("commits/<path:sha>/", frame, name="commit"),
]

urlpatterns = [
    path("", home.home, name="home"),
    path("p/<slug:slug>/", include(project_pages)),
    path("", include("dashboards.accounts.urls")),
    path("", include("dashboards.settings.urls")),
    path("", include("dashboards.report.urls")),
]
