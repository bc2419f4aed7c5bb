from django.contrib.auth.views import redirect_to_login
from django.db.models import Count, Q
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from accounts.grants import providers_to_ask_again
from accounts.roles import visible_projects


def home(request: HttpRequest) -> HttpResponse:
    projects = visible_projects(request.user).annotate(
        active_lanes=Count("lanes", filter=Q(lanes__retired=False)),
        retired_lanes=Count("lanes", filter=Q(lanes__retired=True)),
    )
    if not projects and not request.user.is_authenticated:
        return redirect_to_login(request.path)
    return render(request, "pages/home.html", {"projects": projects, "ask_again": providers_to_ask_again(request.user)})
