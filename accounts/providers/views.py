"""Leaving for a provider, coming back from it, and disconnecting it."""

from typing import Any

from allauth.account.utils import get_next_redirect_url
from allauth.socialaccount.adapter import get_adapter
from allauth.socialaccount.models import SocialAccount
from allauth.socialaccount.providers import registry
from allauth.socialaccount.providers.base.constants import AuthProcess
from allauth.socialaccount.providers.oauth2.views import OAuth2CallbackView
from django.conf import settings
from django.contrib import messages
from django.contrib.auth.decorators import login_required
from django.contrib.auth.models import User
from django.db import transaction
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_GET, require_POST
from requests import RequestException

import accounts.providers.receivers  # noqa: F401  (connects its receivers)
from accounts.grants import disconnect_provider
from accounts.providers.adapter import failure
from accounts.providers.protocols import GitHub, OpenId
from accounts.providers.rules import Provider
from accounts.users import log_change, signed_in, uses_password

PROVIDER_ERRORS = (RequestException, KeyError)  # no answer, or one that lacks what the protocol requires

# Here rather than as installed apps, which every worker would load too.
registry.register(GitHub)
registry.register(OpenId)


@require_POST
@never_cache
def start(request: HttpRequest, key: str) -> HttpResponse:
    """The content security policy lets no form lead to another site, so a page in between sends the browser on."""
    provider = _provider(key)
    is_connecting = "connect" in request.POST and request.user.is_authenticated
    process = AuthProcess.CONNECT if is_connecting else AuthProcess.LOGIN
    try:
        url = _protocol(request, provider).redirect(request, process, get_next_redirect_url(request)).url
    except PROVIDER_ERRORS as error:
        return failure(request, provider, repr(error))
    response = render(request, "accounts/leaving.html", {"name": provider.name, "url": url})
    response["Refresh"] = f"0; url={url}"
    return response


@require_GET
@never_cache
def finish(request: HttpRequest, key: str) -> HttpResponse:
    provider = _provider(key)
    view = OAuth2CallbackView.adapter_view(_protocol(request, provider).get_oauth2_adapter(request))
    try:
        response: HttpResponse = view(request)
    except PROVIDER_ERRORS as error:
        return failure(request, provider, repr(error))
    return response


@require_POST
@login_required
@transaction.atomic
def disconnect(request: HttpRequest, key: str) -> HttpResponse:
    provider = _provider(key)
    user = User.objects.select_for_update(no_key=True).get(id=signed_in(request).id)  # or two could go at once
    connection = connections_of(user).get(key)
    if connection and not may_disconnect(user):
        messages.error(request, f"{provider.name} stays connected, because you have no other way to sign in.")
    elif connection:
        disconnect_provider(connection)
        log_change(user.username, f"disconnected {provider.name} from", user)
    return redirect("account")


def connections_of(user: User) -> dict[str, SocialAccount]:
    """By the keys of the providers that are set."""
    stored = {connection.provider: connection for connection in SocialAccount.objects.filter(user=user)}
    return {key: stored[one.id] for key, one in settings.SIGN_IN_PROVIDERS.items() if one.id in stored}


def may_disconnect(user: User) -> bool:
    return uses_password(user) or len(connections_of(user)) > 1


def _provider(key: str) -> Provider:
    provider: Provider | None = settings.SIGN_IN_PROVIDERS.get(key)
    if not provider:
        raise Http404
    return provider


def _protocol(request: HttpRequest, provider: Provider) -> Any:
    """allauth's side of it: see accounts.providers.protocols."""
    return get_adapter(request).get_provider(request, provider.id)
