"""An administrator's list of every account."""

from collections.abc import Callable
from enum import StrEnum
from functools import wraps
from typing import Any

from allauth.socialaccount.models import SocialAccount
from django.conf import settings
from django.contrib import messages
from django.contrib.auth.decorators import login_required
from django.contrib.auth.models import User
from django.core.exceptions import PermissionDenied
from django.core.paginator import Paginator
from django.db.models import Exists, OuterRef, Prefetch, Q, QuerySet
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST

from accounts.addresses import verified_accounts
from accounts.models import Grant
from accounts.shown_once import forget_seed, redirect_to_show, seed_to_show
from accounts.sign_in_links import way_back_in
from accounts.users import log_change, remove_account, set_administrator, signed_in

PAGE_SIZE = 50


class Button(StrEnum):
    """What an administrator can do to an account."""

    RESET = "reset"
    REMOVE = "remove"
    PROMOTE = "promote"
    DEMOTE = "demote"


def for_administrators(view: Callable[..., HttpResponse]) -> Callable[..., HttpResponse]:
    @login_required
    @never_cache
    @wraps(view)
    def guarded(request: HttpRequest, **parts: Any) -> HttpResponse:
        if not request.user.is_superuser:
            raise PermissionDenied("Only an administrator can do that.")
        return view(request, **parts)

    return guarded


@for_administrators
def people(request: HttpRequest) -> HttpResponse:
    accounts = _accounts()
    unconnected = accounts.filter(is_connected=False)
    shown = unconnected if "unconnected" in request.GET else accounts
    if sought := request.GET.get("q", "").strip():
        shown = shown.filter(Q(username__icontains=sought) | Q(email__icontains=sought))
    page = Paginator(shown, PAGE_SIZE).get_page(request.GET.get("page"))
    context: dict[str, Any] = {"page": page, "unconnected": unconnected.count}
    user_id = seed_to_show(request)
    if user_id and (user := User.objects.filter(id=user_id).first()):
        context |= {"reset_for": user, "reset_url": way_back_in(user)}
    return forget_seed(request, render(request, "accounts/people.html", context))


def _accounts() -> QuerySet[Any]:
    """A connection counts only while its provider is set, at the same address."""
    providers = [provider.id for provider in settings.SIGN_IN_PROVIDERS.values()]
    accounts = User.objects.annotate(
        is_verified=Exists(verified_accounts().filter(id=OuterRef("id"))),
        is_connected=Exists(SocialAccount.objects.filter(user=OuterRef("id"), provider__in=providers)),
    )
    grants = Prefetch(
        "socialaccount_set__grants", Grant.objects.select_related("project").order_by("role", "project__name")
    )
    return accounts.order_by("username").prefetch_related("memberships__project", grants)


@require_POST
@for_administrators
def person(request: HttpRequest, pk: int) -> HttpResponse:
    """Never oneself, so an administrator always remains."""
    administrator = signed_in(request)
    if pk == administrator.id:
        raise Http404
    if not (user := User.objects.filter(id=pk).first()):
        messages.info(request, "That account is already removed.")
        return redirect("people")
    match request.POST.get("do"):
        case Button.RESET:
            log_change(administrator.username, "made a link that lets in", user)
            return redirect_to_show(request, reverse("people"), str(user.id))
        case Button.REMOVE:
            remove_account(user, administrator.username)
            messages.success(request, f"The account {user.username} is removed.")
        case Button.PROMOTE:
            set_administrator(user, True, administrator.username)
        case Button.DEMOTE:
            set_administrator(user, False, administrator.username)
    return redirect("people")
