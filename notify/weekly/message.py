"""The weekly email as text, HTML and headers."""

from typing import Any

import css_inline
from django.core.mail import EmailMultiAlternatives
from django.template.loader import render_to_string
from django.utils.text import slugify

from accounts.mail import compose, link, one_line, site_host
from notify.models import Recipient, email_title
from notify.weekly.audience import Audience
from notify.weekly.digest import Digest


def weekly_email(digest: Digest, recipient: Recipient | None = None, test_to: str = "") -> EmailMultiAlternatives:
    context = _context(digest, recipient)
    subject = f"[Test] {_subject(digest)}" if test_to else _subject(digest)
    message = compose(subject, "report/email.txt", context, recipient.email if recipient else test_to)
    message.attach_alternative(weekly_html(digest, recipient), "text/html")
    team = f"{slugify(digest.owner.replace('/', '-'))}." if digest.owner else ""
    message.extra_headers["List-Id"] = f"<{team}{digest.project.slug}.{site_host()}>"
    message.extra_headers["List-Unsubscribe"] = f"<{context['unsubscribe_url']}>"
    if recipient:
        message.extra_headers["List-Unsubscribe-Post"] = "List-Unsubscribe=One-Click"
    return message


def weekly_html(digest: Digest, recipient: Recipient | None = None) -> str:
    html = render_to_string("report/email.html", _context(digest, recipient))
    return css_inline.inline(html)


def _subject(digest: Digest) -> str:
    name = digest.project.name
    if digest.project.simulated and "simulated" not in name.lower():
        name += " (simulated data)"
    return f"{email_title(name, digest.owner)}: {digest.headline}"


def _context(digest: Digest, recipient: Recipient | None) -> dict[str, Any]:
    return {
        "digest": digest,
        "name": email_title(one_line(digest.project.name), digest.owner),
        "overview_url": Audience(digest.project, digest.owner).home,
        "unsubscribe_url": link("unsubscribe", recipient.key) if recipient else link("account"),
    }
