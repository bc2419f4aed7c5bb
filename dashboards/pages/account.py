"""A person's own page: their address, their ways to sign in, and the weekly emails that they get."""

from django.contrib import messages
from django.contrib.auth.decorators import login_required
from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import Exists, OuterRef
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from accounts.addresses import forget_verification, is_verified
from accounts.forms import AddressForm
from accounts.mail import compose, link, one_line, send_and_tell
from accounts.plain_forms import posted
from accounts.providers.views import connections_of, may_disconnect
from accounts.roles import own_projects
from accounts.users import log_change, signed_in, uses_password
from notify.models import Recipient
from notify.recipients import add_recipient, move_subscriptions, set_subscribed


@login_required
@transaction.atomic
def account(request: HttpRequest) -> HttpResponse:
    user = signed_in(request)
    copy = User.objects.select_for_update(no_key=True).get(id=user.id)  # which the form alters
    form = AddressForm(posted(request), instance=copy)
    if form.is_valid():
        if form.changes:
            copy.save(update_fields=form.changes)
            forget_verification(copy)
            move_subscriptions(copy)
            log_change(user.username, "changed the address of", user)
        messages.success(request, f"Your address is {copy.email}.")
        return redirect("account")
    subscribed = Recipient.objects.filter(project=OuterRef("id"), email=user.email.lower(), team="").exclude(
        subscribed_at=None
    )
    projects = own_projects(user).annotate(subscribed=Exists(subscribed))
    context = {
        "form": form,
        "projects": projects,
        "is_verified": is_verified(user),
        "uses_password": uses_password(user),
        "connected": connections_of(user),
        "may_disconnect": may_disconnect(user),
    }
    return render(request, "accounts/account.html", context)


@require_POST
@login_required
def subscription(request: HttpRequest, slug: str) -> HttpResponse:
    user, wanted = signed_in(request), "subscribe" in request.POST
    project = get_object_or_404(own_projects(user), slug=slug)
    if not user.email:
        messages.error(request, "Add an email address first.")
        return redirect("account")
    if wanted:
        recipient: Recipient | None = add_recipient(project, user.email, user.username)
    else:
        recipient = project.recipients.filter(email=user.email.lower(), team="").first()
    if recipient and recipient.user_id == user.id:
        set_subscribed(recipient, wanted, user.username)
    elif recipient and wanted != bool(recipient.subscribed_at):
        _mail_the_link(request, recipient)
    return redirect("account")


def _mail_the_link(request: HttpRequest, recipient: Recipient) -> None:
    messages.info(request, "This address was listed apart from your account, so it takes a link mailed to it.")
    name = one_line(recipient.project.name)
    terms = {"by": request.user.get_username(), "name": name, "url": link("unsubscribe", recipient.key)}
    send_and_tell(request, compose(f"The weekly email of {name}", "accounts/subscription.txt", terms, recipient.email))
