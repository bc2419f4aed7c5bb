"""GitHub and GitLab as providers of sign-in. Whoever is `at_the_browser` agrees to every request at once.

They follow "Authorizing OAuth apps" in GitHub's documentation, and "GitLab as OpenID Connect identity provider" in
GitLab's.
"""

import hashlib
import secrets
import time
from base64 import urlsafe_b64encode
from dataclasses import dataclass, field
from urllib.parse import parse_qsl, urlencode

import jwt
from cryptography.hazmat.primitives.asymmetric import ec

from tests.stand_ins import github
from tests.stand_ins.server import Refusal, Reply, StandIn

CLIENT_ID, CLIENT_SECRET = "lanewatch", "the client's secret"


@dataclass
class Someone:
    id: int
    name: str
    verified: list = field(default_factory=list)  # addresses
    unverified: list = field(default_factory=list)
    groups: list = field(default_factory=list)
    invited_to: list = field(default_factory=list)  # organizations on GitHub
    pays_for: list = field(default_factory=list)  # those whose billing manager they are


class Codes:
    """OAuth's authorization code flow, with PKCE."""

    at_the_browser = None  # who declines, when nobody is

    def __init__(self):
        super().__init__()
        self._codes, self.bearers = {}, {}

    def authorize(self, request):
        asked, code = request.query, secrets.token_hex()
        self._codes[code] = (self.at_the_browser, asked)
        answer = {"code": code} if self.at_the_browser else {"error": "access_denied"}
        back = f"{asked['redirect_uri']}?{urlencode(answer | {'state': asked['state']})}"
        return Reply(status=302, headers={"Location": back})

    def token_for(self, request):
        """None unless the client and its code are right."""
        form = dict(parse_qsl(request.body.decode()))
        person, asked = self._codes.pop(form["code"])
        challenge = urlsafe_b64encode(hashlib.sha256(form["code_verifier"].encode()).digest()).decode().rstrip("=")
        given = (form["client_id"], form["client_secret"], form["redirect_uri"], challenge)
        if given != (CLIENT_ID, CLIENT_SECRET, asked["redirect_uri"], asked["code_challenge"]):
            return None
        token = secrets.token_hex()
        self.bearers[token] = (person, asked["scope"].split())
        return token

    def bearer(self, request):
        """The person, and the scopes that they agreed to."""
        return self.bearers[request.headers["Authorization"].split()[1]]


class GitHub(Codes, github.GitHub):
    prefix = ""  # since signing in is outside the API

    def __init__(self):
        super().__init__()
        self.route("GET", "/login/oauth/authorize", self.authorize)
        self.route("POST", "/login/oauth/access_token", self._exchange)
        self.route("GET", "/api/v3/user", lambda request: request.user)
        self.route("GET", "/api/v3/user/emails", self._emails)
        self.route("GET", "/api/v3/user/memberships/orgs", self._memberships)
        self.route("GET", "/api/v3/user/teams", self._teams)
        self.route("GET", "/api/v3/orgs/{name}/teams/{slug}", lambda request, name, slug: self._team(name, slug))
        self.parents = {}  # the slug of a team's parent, by its own

    def admit(self, request):
        if request.path.startswith("/api/"):
            super().admit(request)

    def _exchange(self, request):
        """It answers in a form's encoding, and with 200 even for an error."""
        answer = {"error": "incorrect_client_credentials"}
        if token := self.token_for(request):
            person, _ = self.bearers[token]
            public_address = next(iter(person.unverified), None)
            self.users[token] = {"id": person.id, "login": person.name, "name": None, "email": public_address}
            answer = {"access_token": token, "token_type": "bearer"}
        return Reply(urlencode(answer).encode(), headers={"Content-Type": "application/x-www-form-urlencoded"})

    def _person(self, request, scope):
        person, scopes = self.bearer(request)
        if scope not in scopes:
            raise self.not_found()
        return person

    def _emails(self, request):
        person = self._person(request, "user:email")
        addresses = person.verified + person.unverified
        rows = [{"email": one, "verified": one in person.verified, "primary": one == addresses[0]} for one in addresses]
        return self.page(request, rows)

    def _memberships(self, request):
        person = self._person(request, "read:org")
        terms = {name: {"state": "active", "role": "member"} for name in person.groups if "/" not in name}
        terms |= {name: {"state": "pending", "role": "member"} for name in person.invited_to}
        terms |= {name: {"state": "active", "role": "billing_manager"} for name in person.pays_for}
        return self.page(request, [terms[name] | {"organization": {"login": name}} for name in terms])

    def _teams(self, request):
        teams = [name.split("/") for name in self._person(request, "read:org").groups if "/" in name]
        return self.page(request, [self._team(name, slug) for name, slug in teams])

    def _team(self, name, slug):
        """It names its parent, but not the parent's parent."""
        parent = {"slug": self.parents[slug]} if slug in self.parents else None
        return {"slug": slug, "organization": {"login": name}, "parent": parent}


class GitLab(Codes, StandIn):
    SCOPES = ("api", "read_user", "openid", "profile", "email")
    more_in_token = {}  # claims, as other providers send them

    def __init__(self):
        super().__init__()
        self._key = ec.generate_private_key(ec.SECP256R1())  # GitLab's is RSA, which is slow to make
        self.route("GET", "/.well-known/openid-configuration", self._discovery)
        self.route("GET", "/oauth/authorize", self.authorize)
        self.route("POST", "/oauth/token", self._exchange)
        self.route("GET", "/oauth/userinfo", self._userinfo)

    def authorize(self, request):
        if not set(request.query["scope"].split()) <= set(self.SCOPES):
            raise Refusal(400, {"error": "invalid_scope"})
        return super().authorize(request)

    def _discovery(self, request):
        return {
            "issuer": self.url,
            "authorization_endpoint": f"{self.url}/oauth/authorize",
            "token_endpoint": f"{self.url}/oauth/token",
            "userinfo_endpoint": f"{self.url}/oauth/userinfo",
            "jwks_uri": f"{self.url}/oauth/discovery/keys",
            "scopes_supported": self.SCOPES,
            "token_endpoint_auth_methods_supported": ["client_secret_basic", "client_secret_post"],
        }

    def _exchange(self, request):
        if not (token := self.token_for(request)):
            raise Refusal(401, {"error": "invalid_client"})
        person, _ = self.bearers[token]
        claims = {"iss": self.url, "aud": CLIENT_ID, "sub": str(person.id), "exp": int(time.time()) + 120}
        claims |= self.more_in_token
        return {"access_token": token, "token_type": "Bearer", "id_token": jwt.encode(claims, self._key, "ES256")}

    def _userinfo(self, request):
        person, scopes = self.bearer(request)
        claims = {"sub": str(person.id), "preferred_username": person.name, "groups": person.groups}
        if "email" in scopes and (addresses := person.verified + person.unverified):
            claims |= {"email": addresses[0], "email_verified": bool(person.verified)}
        return claims
