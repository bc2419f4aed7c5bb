"""Who gets in through a provider, and as which account. django-allauth asks these at each step of a sign-in."""

import logging
from http import HTTPStatus
from typing import Any, NoReturn, cast

import requests
from allauth.account.adapter import get_adapter as account_adapter
from allauth.core.exceptions import ImmediateHttpResponse
from allauth.socialaccount.adapter import DefaultSocialAccountAdapter
from allauth.socialaccount.models import SocialAccount, SocialApp, SocialLogin
from allauth.socialaccount.providers.base.constants import AuthError, AuthProcess
from django.conf import settings
from django.contrib import messages
from django.contrib.auth.models import User
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import Resolver404, resolve, reverse

from accounts.addresses import mark_verified, verified_accounts
from accounts.forms import LONGEST_USER_NAME
from accounts.grants import set_grants
from accounts.invitations import invitations_with, is_open, locked_invitation, redeem
from accounts.mail import one_line
from accounts.providers.protocols import configured
from accounts.providers.rules import Person, Provider, ProviderKey
from accounts.users import log_change, user_named
from results.connections import without_connection

SECONDS_TO_ANSWER = 10
NOT_IN_A_USER_NAME = r"[^\w\s@.-]"  # allauth itself cuts a name at its @, and joins its words
logger = logging.getLogger("lanewatch.accounts")


class ProviderSession(requests.Session):
    def request(self, *args: Any, **kwargs: Any) -> requests.Response:
        kwargs["timeout"] = SECONDS_TO_ANSWER
        with without_connection():  # or a provider that hangs would use up the database's connections
            return super().request(*args, **kwargs)


class ProviderAdapter(DefaultSocialAccountAdapter):
    def list_apps(self, request: HttpRequest, provider: Any = None, client_id: Any = None) -> list[SocialApp]:
        apps = map(_app_of, settings.SIGN_IN_PROVIDERS.values())
        return [app for app in apps if provider in (None, app.provider, app.provider_id)]

    def get_requests_session(self) -> requests.Session:
        return ProviderSession()

    def populate_user(self, request: HttpRequest, sociallogin: SocialLogin, data: dict[str, Any]) -> Any:
        """The account that would be made. It takes only a name, and the address follows once it is known to be free."""
        hints = [str(data.get(hint) or "")[:LONGEST_USER_NAME] for hint in ("username", "email", "name")]
        _user_of(sociallogin).username = account_adapter().generate_unique_username([*hints], NOT_IN_A_USER_NAME)
        return sociallogin.user

    def authenticate_by_email(self, sociallogin: SocialLogin) -> tuple[User, str] | None:
        """For someone who is not connected yet: the account with their address, if both sides have verified it.

        An account that is connected to someone else there is no match: its address was handed on. Nor is an
        administrator's, which is too much to stake on a provider's word.
        """
        if sociallogin.state.get("process") == AuthProcess.CONNECT:
            return None
        candidates = verified_accounts().filter(is_superuser=False)
        candidates = candidates.exclude(socialaccount__provider=sociallogin.account.provider)
        for address in person_in(sociallogin).verified_addresses:
            if user := candidates.filter(email__iexact=address).first():
                return user, address
        return None

    def pre_social_login(self, request: HttpRequest, sociallogin: SocialLogin) -> None:
        if sociallogin.state.get("process") == AuthProcess.CONNECT:
            own = SocialAccount.objects.filter(user=request.user.pk, provider=sociallogin.account.provider)
            if own.exclude(uid=sociallogin.account.uid).exists():
                _refuse(request, sociallogin, "connected to someone else")

    def is_open_for_signup(self, request: HttpRequest, sociallogin: SocialLogin) -> bool:
        """Only for those whom a rule fits, or who follow an invitation."""
        provider, person = configured(sociallogin.provider.app), person_in(sociallogin)
        invitation = invitations_with(_secret_followed(sociallogin)).first()
        if not provider.rules_for(person) and not (invitation and is_open(invitation)):
            _refuse(request, sociallogin, "no rule fits")
        # Most likely that account is theirs, and a second one would take their connection from it for good.
        if any(map(user_named, [person.main_address, *person.verified_addresses])):
            _refuse(request, sociallogin, "address taken")
        _user_of(sociallogin).email = provider.address_for(person)
        return True

    def save_user(self, request: HttpRequest, sociallogin: SocialLogin, form: Any = None) -> User:
        """An invitation is spent together with the account that it makes, so that it cannot make two."""
        provider, user = configured(sociallogin.provider.app), _user_of(sociallogin)
        with locked_invitation(_secret_followed(sociallogin)) as invitation:
            is_invited = invitation is not None and is_open(invitation)
            if not is_invited and not provider.rules_for(person_in(sociallogin)):
                _refuse(request, sociallogin, "no rule fits")
            user.save()
            sociallogin.account.user = user
            sociallogin.account.save()
            if invitation and is_invited:
                redeem(invitation, user)
        log_change(provider.name, "vouched for the new account", user)
        return user

    def get_connect_redirect_url(self, request: HttpRequest, socialaccount: SocialAccount) -> str:
        return reverse("account")

    def on_authentication_error(
        self, request: HttpRequest, provider: Any, error: Any = None, exception: Any = None, extra_context: Any = None
    ) -> NoReturn:
        if error == AuthError.CANCELLED:  # the person declined, or the provider does not let them use this application
            name, reason = provider.app.name, request.GET.get("error_description", "no reason given")
            logger.warning("A sign-in was declined at %s: %s", name, one_line(reason))
            messages.warning(request, f"You declined at {name}, or it does not let you sign in here.")
            raise ImmediateHttpResponse(redirect("account" if request.user.is_authenticated else "sign-in"))
        if exception or "error" in request.GET:
            cause = exception or f"{request.GET['error']} {request.GET.get('error_description', '')}"
            raise ImmediateHttpResponse(failure(request, configured(provider.app), cause))
        # The sign-in was finished already, as when its page is loaded again, or it began in another browser.
        if request.user.is_authenticated:
            raise ImmediateHttpResponse(redirect("home"))
        raise ImmediateHttpResponse(_explain(request, configured(provider.app), "stale", HTTPStatus.BAD_REQUEST))


def person_in(login: SocialLogin) -> Person:
    addresses = login.email_addresses  # allauth puts the main one first
    main_address = addresses[0].email.lower() if addresses else ""
    is_trusted = configured(login.provider.app).trusts_addresses
    verified = [address.email.lower() for address in addresses if address.verified and is_trusted]
    return Person(main_address, verified, login.provider.groups_in(login))


def believe(login: SocialLogin) -> None:
    """Brings an account's grants, and the verification of its address, in line with what its provider has just said."""
    provider, person, user = configured(login.provider.app), person_in(login), login.account.user
    if user.email.lower() in person.verified_addresses:
        mark_verified(user, user.email)
    set_grants(login.account, provider.rules_for(person), provider.name)


def failure(request: HttpRequest, provider: Provider, cause: object) -> HttpResponse:
    logger.error("Signing in through %s failed: %s", provider.name, one_line(str(cause)))
    return _explain(request, provider, "failed", HTTPStatus.BAD_GATEWAY)


def _refuse(request: HttpRequest, login: SocialLogin, reason: str) -> NoReturn:
    provider, person = configured(login.provider.app), person_in(login)
    logger.warning("Refused user %r of %s (%s): %s", login.account.uid, provider.name, reason, person)
    raise ImmediateHttpResponse(_explain(request, provider, reason, HTTPStatus.FORBIDDEN))


def _explain(request: HttpRequest, provider: Provider, reason: str, status: HTTPStatus) -> HttpResponse:
    return render(request, "accounts/refused.html", {"name": provider.name, "reason": reason}, status=status)


def _user_of(login: SocialLogin) -> User:
    return cast(User, login.user)


def _secret_followed(login: SocialLogin) -> str:
    """Of the invitation on whose page the sign-in began, if it began on one."""
    try:
        page = resolve(login.state.get("next") or "/")
    except Resolver404:
        return ""
    return str(page.kwargs["secret"]) if page.url_name in ("invitation", "set-up") else ""


def _app_of(provider: Provider) -> SocialApp:
    return SocialApp(
        provider="github" if provider.key == ProviderKey.GITHUB else "openid_connect",
        provider_id=provider.id,
        name=provider.name,
        client_id=provider.client_id,
        secret=provider.client_secret,
        settings={"key": provider.key, "server_url": provider.url, "oauth_pkce_enabled": True},
    )
