"""Signing in with a password, and changing or resetting one."""

import logging
from collections.abc import Callable
from functools import wraps
from typing import Any

from allauth.account import views
from allauth.core import ratelimit
from allauth.socialaccount.models import SocialAccount
from django.conf import settings
from django.contrib import messages
from django.contrib.auth import login
from django.contrib.auth.models import User
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse
from django.http.response import HttpResponseBase
from django.shortcuts import redirect, render
from django.urls import reverse

from accounts.addresses import is_verified
from accounts.forms import ChangeForm, ForgottenForm, ResetForm, SignInForm
from accounts.grants import disconnect_provider
from accounts.guessing import forget_failures
from accounts.mail import compose, mail_server, saved_not_sent, send
from accounts.mail_errors import MailError, ServerAwayError
from accounts.plain_forms import posted
from accounts.users import BACKEND, log_change, reset_link, user_in_link, user_named

View = Callable[..., HttpResponseBase]
logger = logging.getLogger(__name__)


def needs_passwords(view: View) -> View:
    @wraps(view)
    def guarded(request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponseBase:
        if not settings.PASSWORDS:
            raise PermissionDenied("Passwords are turned off on this server.")
        return view(request, *args, **kwargs)

    return guarded


class SignIn(views.LoginView):
    template_name = "accounts/sign_in.html"
    form_class = SignInForm

    def post(self, request: HttpRequest, *args: Any, **kwargs: Any) -> Any:
        return needs_passwords(super().post)(request, *args, **kwargs)


class SignOut(views.LogoutView):
    http_method_names = ["post"]


class Change(views.PasswordChangeView):
    template_name = "accounts/password.html"
    form_class = ChangeForm

    def dispatch(self, request: HttpRequest, *args: Any, **kwargs: Any) -> Any:
        if isinstance(request.user, User) and not request.user.has_usable_password():
            raise PermissionDenied("Your account has no password. An administrator can make you a link that sets one.")
        return super().dispatch(request, *args, **kwargs)


class Reset(views.PasswordResetFromKeyView):
    template_name = "accounts/reset.html"
    form_class = ResetForm

    def render_to_response(self, context: dict[str, Any], **options: Any) -> HttpResponse:
        if context.get("token_fail") and self.request.method == "POST":
            user = user_in_link(self.kwargs["uidb36"])
            if user and sign_in_again(self.request, user, self.request.POST.get("new_password1")):
                return redirect("home")
        return super().render_to_response(context, **options)

    def form_valid(self, form: ResetForm) -> Any:
        forget_failures(form.user)  # they were guesses at the old password
        if form.user.has_usable_password() and not is_verified(form.user):
            _disconnect_providers(self.request, form.user)
        return super().form_valid(form)


def _disconnect_providers(request: HttpRequest, user: User) -> None:
    """A mailed link gives an account to the owner of its address, and someone else may have typed that address.

    Their connection would let them back in, to whatever the new owner is then given.
    """
    for connection in SocialAccount.objects.filter(user=user):
        disconnect_provider(connection)
        log_change(user.username, f"reset the password, which disconnected {connection.provider} from", user)
        messages.warning(request, "The reset has disconnected a way to sign in. Connect it again under Account.")


def sign_in_again(request: HttpRequest, user: User, password: str | None) -> bool:
    """For a form sent twice: the browser drops the first answer, which spent the link and signed the person in.

    The password in the form proves who they are, and a wrong one counts as any failed sign-in does.
    """
    form = SignInForm({"username": user.username, "password": password}, request=request)
    if not settings.PASSWORDS or not form.is_valid():
        return False
    login(request, user, BACKEND)
    return True


def forgotten(request: HttpRequest) -> HttpResponse:
    """The page reads the same whether or not the address has an account."""
    form = ForgottenForm(posted(request))
    if form.is_valid() and not ratelimit.consume(request, action="reset_password", key="everyone"):
        form.add_error(None, "Nothing was sent, because too many links were asked for. Try again in five minutes.")
    if form.is_valid():
        try:
            _mail_reset_link(request, form.cleaned_data["email"])
        except ServerAwayError as error:
            logger.error("No password reset can be sent: %s", error)
            form.add_error(None, "Nothing was sent, because the mail server cannot be used. Try again later.")
        else:
            return redirect(reverse("forgotten-password", query={"asked": 1}))
    context = {"form": form, "asked": "asked" in request.GET and not form.is_bound, "saved_not_sent": saved_not_sent()}
    return render(request, "accounts/forgotten.html", context)


def _mail_reset_link(request: HttpRequest, address: str) -> None:
    """The mail server is called for any address, so that its being away tells nothing about an account.

    Its refusing the email would tell, so that goes only to the log. An account with no password gets none this way,
    since it would outlast the person's place at their provider.
    """
    with mail_server() as server:
        user = user_named(address)
        if not user or not user.has_usable_password():
            return
        if not ratelimit.consume(request, action="reset_mail", user=user):
            return
        context: dict[str, Any] = {"name": user.username, "url": reset_link(user)}
        try:
            send(compose("Reset your Lanewatch password", "accounts/reset.txt", context, user.email), server)
        except MailError as error:
            ratelimit.clear(request, action="reset_mail", user=user)  # so that they can ask again at once
            logger.error("The password reset for %s was not sent: %s", user.username, error)
