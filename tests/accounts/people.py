import lxml.html
from django.conf import settings
from django.contrib.auth.models import User
from django.test import Client

PASSWORD = "tensor cores at dawn"
SETTINGS = "/p/numkern/settings/"


def member(project, name, role=None):
    """A signed-in client, with its `user` and `membership`."""
    client = Client()
    client.user = User.objects.create_user(name, f"{name}@example.org", PASSWORD)
    client.membership = role and project.memberships.create(user=client.user, role=role)
    client.force_login(client.user)
    return client


def new_account(name):
    return {"username": name, "email": f"{name}@example.org", "password1": PASSWORD, "password2": PASSWORD}


def shown_secret(response):
    return lxml.html.fromstring(response.text).get_element_by_id("secret").text.removeprefix(settings.SITE_URL)
