"""The form that connects a project to its code host."""

import re
from typing import Any
from urllib.parse import urlsplit

from django import forms

from accounts.editing import EditForm
from notify.codehost.connection import WELL_KNOWN_HOSTS
from notify.codehost.models import CodeHost
from results.models import Project

DESTINATION = ("kind", "address", "repository")  # a token is given for these, and for no others
SERVER = re.compile(r"(https?)://([a-z0-9._-]+|\[[0-9a-f:]+\])(?::([0-9]{1,5}))?((?:/[\w.~-]+)*)/*", re.I | re.ASCII)
REPOSITORY = re.compile(r"[\w.-]*\w[\w.-]*(/[\w.-]*\w[\w.-]*)+", re.ASCII)
USUAL_PORTS = {"http": 80, "https": 443}
LAST_PORT = 65535


def suggested_for(project: Project) -> CodeHost:
    """Unsaved, from the address that the project has for its links."""
    url = urlsplit(project.repository_url)
    if not url.hostname:
        return CodeHost(project=project, address="https://github.com")
    return CodeHost(
        project=project,
        kind=WELL_KNOWN_HOSTS.get(url.hostname, CodeHost.Kind.GITHUB),
        address=f"{url.scheme}://{url.netloc.rpartition('@')[2]}",
        repository=url.path.strip("/").removesuffix(".git"),
    )


class CodeHostForm(EditForm, forms.ModelForm[CodeHost]):
    new_token = forms.RegexField(
        r"\A[!-~]+\Z",
        label="Token",
        required=False,
        strip=True,
        max_length=1000,
        widget=forms.PasswordInput({"autocomplete": "new-password"}),
        error_messages={"invalid": "A token has no spaces or accents."},
        help_text="Best that of an account of its own, since it writes as that account. It is never shown again.",
    )
    field_order = [*DESTINATION, "new_token"]

    class Meta:
        model = CodeHost
        fields = [*DESTINATION, "comments", "statuses", "tickets"]
        labels = {"comments": "Comment on pull requests", "statuses": "Set a commit status", "tickets": "Open tickets"}
        help_texts = {
            "address": "The server's, such as https://github.com or https://git.example.com.",
            "repository": "Such as team/solver.",
            "comments": "One comment, edited in place, and only when there is something to say.",
            "statuses": "It follows the verdict. On GitLab it joins the pipeline, which a new failure then fails.",
        }

    def __init__(self, data: Any, instance: CodeHost) -> None:
        super().__init__(data, instance=instance)
        self.sent = data  # before it is merged with what others have saved meanwhile
        self.is_new = instance._state.adding
        if not self.is_new:
            self.fields["new_token"].help_text = "Leave it empty to keep the one that is stored."

    def clean_address(self) -> str:
        return _server(self.cleaned_data["address"])

    def clean_repository(self) -> str:
        """Its whole address will do too."""
        given: str = self.cleaned_data["repository"]
        name = given.removeprefix(self.cleaned_data.get("address", "")).strip("/").removesuffix(".git")
        if not REPOSITORY.fullmatch(name):
            raise forms.ValidationError("Give its owner and its name, as in team/solver.")
        return name

    def clean(self) -> dict[str, Any]:
        cleaned = self.cleaned_data
        if self.errors:
            return cleaned
        cleaned["address"] = cleaned["address"].removesuffix(".git").removesuffix(f"/{cleaned['repository']}")
        if cleaned["new_token"]:
            if any(self.sent.get(name, "").strip() != self.data[name].strip() for name in DESTINATION):
                self.add_error(
                    "new_token", "Somebody has just changed where it would go. Check that, and enter it again."
                )
        elif self.is_new:
            self.add_error("new_token", "Enter a token.")
        elif any(cleaned[name] != self.initial[name] for name in DESTINATION):
            self.add_error(
                "new_token", "Enter a token again. The stored one is only for the repository that it was given for."
            )
        return cleaned


def _server(given: str) -> str:
    """In one spelling, and without the API's path if that was given."""
    parts = SERVER.fullmatch(given if "://" in given else f"https://{given}")
    if not parts or int(parts[3] or 0) > LAST_PORT:
        raise forms.ValidationError("Give an address such as https://git.example.com, with no name or password in it.")
    scheme, host, port, path = parts[1].lower(), parts[2].lower(), parts[3], parts[4]
    if (known := host.removeprefix("www.").removeprefix("api.")) in WELL_KNOWN_HOSTS:
        return f"https://{known}"
    port = f":{int(port)}" if port and int(port) != USUAL_PORTS[scheme] else ""
    return f"{scheme}://{host}{port}{re.sub(r'/api/v[134]$', '', path)}"
