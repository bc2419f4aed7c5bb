from django.contrib import messages
from django.contrib.auth.decorators import login_required
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils import timezone
from django.views.decorators.cache import never_cache
from django.views.decorators.clickjacking import xframe_options_sameorigin
from django.views.decorators.csrf import csrf_exempt
from django.views.decorators.http import require_POST

from accounts.mail import send_and_tell
from accounts.users import signed_in
from dashboards.access import project_page
from dashboards.links import back
from dashboards.pages.owners import team_asked_for
from notify.models import Recipient
from notify.recipients import set_subscribed
from notify.weekly.digest import Digest, digest_of
from notify.weekly.message import weekly_email, weekly_html
from notify.weekly.schedule import why_not_sent
from results.models import Project

FRAMED_POLICY = "default-src 'none'; style-src 'unsafe-inline'; frame-ancestors 'self'"


@project_page()
def preview(request: HttpRequest, project: Project) -> HttpResponse:
    email = weekly_email(_digest(request, project))
    return render(request, "report/preview.html", {"email": email, "silence": why_not_sent(project)})


@xframe_options_sameorigin
@project_page()
def body(request: HttpRequest, project: Project) -> HttpResponse:
    html = weekly_html(_digest(request, project)).replace("<head>", '<head><base target="_top">', 1)
    return HttpResponse(html, headers={"Content-Security-Policy": FRAMED_POLICY})


@login_required
@project_page()
@require_POST
def send_test(request: HttpRequest, project: Project) -> HttpResponse:
    if vars(request)["visitor"]:
        raise PermissionDenied("Only this project's members get its email.")
    if address := signed_in(request).email:
        send_and_tell(request, weekly_email(_digest(request, project), test_to=address))
    else:
        messages.error(request, "Your account has no email address. Add one under Account.")
    return back(request, project, "report")


def _digest(request: HttpRequest, project: Project) -> Digest:
    owner = team_asked_for(request, project).name if request.GET.get("owner") else ""
    return digest_of(project, timezone.now(), owner=owner)


@csrf_exempt  # a mail provider posts here with no cookie (RFC 8058); the key in the address is the proof
@never_cache
def unsubscribe(request: HttpRequest, key: str) -> HttpResponse:
    """A GET only asks, since mail scanners open every link."""
    recipient = Recipient.objects.select_related("project").filter(key=key, removed=False).first()
    if recipient and request.method == "POST":
        set_subscribed(recipient, "subscribe" in request.POST, "a recipient")
        recipient.refresh_from_db()  # not a redirect, which RFC 8058 forbids; sending it again changes nothing
    return render(request, "report/unsubscribe.html", {"recipient": recipient})
