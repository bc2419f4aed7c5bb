"""django-allauth's providers, taught to read groups and to come back to this site's own address.

GitLab is spoken to in OpenID Connect, which gives its groups and says whether an address is verified.
"""

from typing import Any

from allauth.socialaccount.adapter import get_adapter
from allauth.socialaccount.models import SocialLogin, SocialToken
from allauth.socialaccount.providers.github.provider import GitHubProvider
from allauth.socialaccount.providers.github.views import GitHubOAuth2Adapter
from allauth.socialaccount.providers.openid_connect.provider import OpenIDConnectProvider
from allauth.socialaccount.providers.openid_connect.views import OpenIDConnectOAuth2Adapter
from django.conf import settings
from django.http import HttpRequest

from accounts.mail import link
from accounts.providers.github_groups import LARGEST_PAGE, GitHubGroups
from accounts.providers.rules import Provider, ProviderKey
from ingest.services import github_api_url


def configured(app: Any) -> Provider:
    """The operator's settings behind one of allauth's apps."""
    provider: Provider = settings.SIGN_IN_PROVIDERS[app.settings["key"]]
    return provider


class GitHubAdapter(GitHubOAuth2Adapter):
    def __init__(self, request: HttpRequest) -> None:
        super().__init__(request)
        url = settings.SIGN_IN_PROVIDERS[ProviderKey.GITHUB].url
        self.authorize_url = f"{url}/login/oauth/authorize"
        self.access_token_url = f"{url}/login/oauth/access_token"
        self.api_url = github_api_url(url)
        self.profile_url = f"{self.api_url}/user"
        self.emails_url = f"{self.api_url}/user/emails?per_page={LARGEST_PAGE}"

    def get_callback_url(self, request: HttpRequest, app: Any) -> str:
        return link("finish-sign-in", ProviderKey.GITHUB)

    def complete_login(self, request: HttpRequest, app: Any, token: SocialToken, **kwargs: Any) -> SocialLogin:
        login: SocialLogin = super().complete_login(request, app, token, **kwargs)
        groups = []
        if configured(app).needs_groups:
            with get_adapter().get_requests_session() as session:
                session.headers["Authorization"] = f"Bearer {token.token}"
                groups = GitHubGroups(session, self.api_url, configured(app)).read()
        login.account.extra_data = {"login": login.account.extra_data["login"], "groups": groups}
        return login


class GitHub(GitHubProvider):
    oauth2_adapter_class = GitHubAdapter

    def get_scope(self) -> list[str]:
        return ["user:email", "read:org"] if configured(self.app).needs_groups else ["user:email"]

    def groups_in(self, login: SocialLogin) -> list[str]:
        return list(login.account.extra_data["groups"])


class OpenIdAdapter(OpenIDConnectOAuth2Adapter):
    def get_callback_url(self, request: HttpRequest, app: Any) -> str:
        return link("finish-sign-in", configured(app).key)


class OpenId(OpenIDConnectProvider):
    oauth2_adapter_class = OpenIdAdapter

    def get_scope(self) -> list[str]:
        """Some providers name groups only under a scope of that name, and others refuse a scope that they lack."""
        scopes = ["openid", "profile", "email"]
        if configured(self.app).needs_groups:
            offered = self.get_oauth2_adapter(self.request).openid_config.get("scopes_supported", ())
            scopes += ["groups"] if "groups" in offered else []
        return scopes

    def extract_email_addresses(self, data: dict[str, Any]) -> Any:
        """Some, such as Gitea, call an address verified only in the ID token. That counts for the token's own."""
        details, token = data["userinfo"], data.get("id_token", {})
        is_one_address = details.get("email") in (None, token.get("email"))
        claims = token | details if is_one_address else details
        return super().extract_email_addresses(claims)  # type: ignore[no-untyped-call]

    def groups_in(self, login: SocialLogin) -> list[str]:
        """GitLab names them only in the user's details, and Microsoft Entra only in the ID token."""
        said = login.account.extra_data
        groups = said["userinfo"].get("groups") or said.get("id_token", {}).get("groups") or []
        return [groups] if isinstance(groups, str) else list(map(str, groups))
