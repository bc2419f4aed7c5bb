"""A repository on each kind of host, as people use it. Gitea's is real. The other two are on stand-ins.

The stand-ins' limits and errors are those of GitHub's OpenAPI description, and of GitLab's doc/api and lib/api.
"""

import os
from base64 import b64encode
from datetime import UTC, datetime
from itertools import count

import requests
from lxml import html

from tests.gitea import PASSWORD
from tests.stand_ins import github, gitlab
from tests.stand_ins.server import Reply

BOT, STRANGER = "lanewatch-bot", "stranger"


class OnGitea:
    kind = "gitea"
    scopes = ("read:user", "write:issue", "write:repository")

    def __init__(self, gitea):
        self.gitea, self.address = gitea, gitea.url
        if not any(user["login"] == BOT for user in gitea.call("GET", "admin/users")):
            gitea.add_user(BOT)
            gitea.add_user(STRANGER)
        self.name = gitea.call("POST", "user/repos", BOT, name=os.urandom(6).hex(), auto_init=True)["full_name"]
        self.token = gitea.token(BOT, *self.scopes)
        self.number = None

    def call(self, method, path, user=BOT, **fields):
        return self.gitea.call(method, f"repos/{self.name}/{path}", user, **fields)

    def push(self):
        """To the one pull request, which the first push opens. Returns its head."""
        branch = {"branch": "change"} if self.number else {"new_branch": "change"}
        made = self.call("POST", f"contents/{os.urandom(4).hex()}", content=b64encode(b"x").decode(), **branch)
        if not self.number:
            self.number = self.call("POST", "pulls", title="A change", head="change", base="main")["number"]
        return made["commit"]["sha"]

    def comments(self):
        listed = self.call("GET", f"issues/{self.number}/comments")
        return [{"id": one["id"], "author": one["user"]["login"], "body": one["body"]} for one in listed]

    def comment(self, body):
        self.call("POST", f"issues/{self.number}/comments", STRANGER, body=body)

    def delete_comment(self, comment_id):
        self.call("DELETE", f"issues/comments/{comment_id}")

    def statuses(self, commit):
        """The oldest first."""
        listed = sorted(self.call("GET", f"statuses/{commit}"), key=lambda one: one["id"])
        return [(one["status"], one["description"]) for one in listed]

    def issues(self):
        listed = reversed(self.call("GET", "issues", state="all", type="issues"))
        return [one | {"is_open": one["state"] == "open", "url": one["html_url"]} for one in listed]

    def open_issue(self, body):
        self.call("POST", "issues", STRANGER, title="A copy", body=body)

    def edit_issue(self, number, **changes):
        if "is_open" in changes:
            changes["state"] = "open" if changes.pop("is_open") else "closed"
        self.call("PATCH", f"issues/{number}", **changes)

    def delete_issue(self, number):
        self.call("DELETE", f"issues/{number}")

    def rendered(self, text):
        asked = {"text": text, "mode": "comment", "context": f"/{self.name}"}
        url = f"{self.address}/api/v1/markup"
        return html.fromstring(requests.post(url, json=asked, auth=(BOT, PASSWORD), timeout=60).text)


class _OnStandIn:
    name, number, id = "team/solver", 7, 42

    def __init__(self, server):
        self.server, self.address, self.token = server, server.url, server.token
        self.head, self.is_open, self.may_write, self.parents = "", True, True, {}
        self._comments, self._issues, self._statuses, self._ids = {}, {}, [], count(100)

    def push(self):
        self.head = os.urandom(20).hex()
        return self.head

    def comments(self):
        return list(self._comments.values())

    def comment(self, body, author=STRANGER):
        made = {"id": next(self._ids), "author": author, "body": body}
        return self._comments.setdefault(made["id"], made)

    def delete_comment(self, comment_id):
        del self._comments[comment_id]

    def statuses(self, commit):
        return [(state, description) for sha, state, description in self._statuses if sha == commit]

    def issues(self):
        return list(self._issues.values())

    def open_issue(self, body, title="A copy", author=STRANGER):
        number = next(self._ids)
        made = {"number": number, "title": title, "body": body, "author": author, "is_open": True}
        made |= {"url": f"{self.address}/{self.name}/issues/{number}", "updated": datetime.now(UTC)}
        return self._issues.setdefault(number, made)

    def edit_issue(self, number, **changes):
        self._issues[number] |= changes
        return self._issues[number]

    def delete_issue(self, number):
        del self._issues[number]

    def writes(self):
        return [request for request in self.server.requests if request.method != "GET"]

    def _find(self, rows, key):
        if int(key) not in rows:
            raise self.server.not_found()
        return rows[int(key)]

    def _issues_of(self, author, since, only_open):
        since = datetime.fromisoformat(since) if since else datetime.min.replace(tzinfo=UTC)
        found = [one for one in reversed(self.issues()) if one["author"] == author and one["updated"] >= since]
        return [one for one in found if one["is_open"] or not only_open]


class OnGitHub(_OnStandIn):
    kind = "github"
    LONGEST = {"body": 65_536, "title": 256, "description": 140}

    def __init__(self, server):
        super().__init__(server)
        root = f"/repos/{self.name}"
        for method, path, function in (
            ("GET", "", lambda _: {"id": self.id, "full_name": self.name, "url": server.api_url + root}),
            ("GET", f"/pulls/{self.number}", self._pull),
            ("POST", "/pulls", lambda request: self._valid(request, "head")),
            ("GET", "/git/commits/{sha}", self._commit),
            ("POST", "/statuses/{sha}", self._set_status),
            ("GET", f"/issues/{self.number}/comments", self._list_comments),
            ("POST", f"/issues/{self.number}/comments", self._add_comment),
            ("GET", "/issues/comments/{key}", lambda _, key: self._comment(self._find(self._comments, key))),
            ("PATCH", "/issues/comments/{key}", self._edit_comment),
            ("GET", "/issues", self._list_issues),
            ("POST", "/issues", self._add_issue),
            ("GET", "/issues/{key}", lambda _, key: self._issue(self._find(self._issues, key))),
            ("PATCH", "/issues/{key}", self._edit_issue),
        ):
            server.route(method, root + path, function)

    def _valid(self, request, *required):
        if not self.may_write:
            raise github.error(403, "Resource not accessible by personal access token")
        sent = request.json
        if any(name not in sent for name in required):
            raise github.error(422, "Invalid request.")
        if any(len(sent.get(name) or "") > longest for name, longest in self.LONGEST.items()):
            raise github.error(422, "Validation Failed")
        return sent

    def transfer_issue(self, number):
        """To another repository. Returns its new page."""
        moved = self._issues[number]
        moved["url"], path = f"{self.address}/team/other/issues/1", "/repos/team/other/issues/1"
        url = self.server.api_url + path
        self.server.route("GET", path, lambda _: self._issue(moved) | {"url": url, "number": 1})
        self.server.route("PATCH", path, lambda request: self._edit_issue(request, number))
        for method, status in (("GET", 301), ("PATCH", 307)):
            self.server.fail(Reply(None, status, {"Location": url}), method, f"/issues/{number}", times=100)
        return moved["url"]

    def _pull(self, _):
        return {"number": self.number, "head": {"sha": self.head}, "state": "open" if self.is_open else "closed"}

    def _commit(self, _, sha):
        if sha not in self.parents:
            raise self.server.not_found()
        return {"sha": sha, "parents": [{"sha": parent} for parent in self.parents[sha]]}

    def _set_status(self, request, sha):
        sent = self._valid(request, "state")
        if sent["state"] not in ("error", "failure", "pending", "success"):
            raise github.error(422, "Validation Failed")
        self._statuses.append((sha, sent["state"], sent["description"]))
        return Reply(sent, 201)

    def _comment(self, one):
        url = f"{self.server.api_url}/repos/{self.name}/issues/comments/{one['id']}"
        return {"id": one["id"], "body": one["body"], "user": {"login": one["author"]}, "url": url}

    def _list_comments(self, request):
        return self.server.page(request, list(map(self._comment, self.comments())))

    def _add_comment(self, request):
        return Reply(self._comment(self.comment(self._valid(request, "body")["body"], request.user["login"])), 201)

    def _edit_comment(self, request, key):
        self._find(self._comments, key)["body"] = self._valid(request, "body")["body"]
        return self._comment(self._comments[int(key)])

    def _issue(self, one):
        url = f"{self.server.api_url}/repos/{self.name}/issues/{one['number']}"
        shown = {name: one[name] for name in ("number", "title", "body")}
        return shown | {"url": url, "html_url": one["url"], "state": "open" if one["is_open"] else "closed"}

    def _list_issues(self, request):
        asked = request.query
        found = self._issues_of(asked["creator"], asked.get("since"), only_open=asked.get("state") != "all")
        return self.server.page(request, list(map(self._issue, found)))

    def _add_issue(self, request):
        sent = self._valid(request, "title")
        return Reply(self._issue(self.open_issue(sent["body"], sent["title"], request.user["login"])), 201)

    def _edit_issue(self, request, key):
        sent = self._valid(request)
        if "state" in sent:
            sent["is_open"] = sent.pop("state") == "open"
        return self._issue(self.edit_issue(self._find(self._issues, key)["number"], **sent))


class OnGitLab(_OnStandIn):
    kind = "gitlab"
    LONGEST = {"body": 1_000_000, "description": 1_048_576, "title": 255, "target_url": 255}
    GUEST, DEVELOPER = 10, 30

    def __init__(self, server):
        super().__init__(server)
        self.source_project, self.pipeline = self.id, None
        project = {"id": self.id, "path_with_namespace": self.name, "issues_access_level": "enabled"}
        server.route("GET", f"/projects/{self.name.replace('/', '%2F')}", lambda _: project)
        server.route("GET", "/personal_access_tokens/self", self._token)
        notes = f"/merge_requests/{self.number}/notes"
        for method, path, function in (
            ("GET", "/members/all/{key}", self._member),
            ("GET", f"/merge_requests/{self.number}", self._merge_request),
            ("GET", "/repository/commits/{sha}", self._commit),
            ("POST", "/statuses/{sha}", self._set_status),
            ("GET", notes, self._list_notes),
            ("POST", notes, self._add_note),
            ("GET", notes + "/{key}", lambda _, key: self._note(self._find(self._comments, key))),
            ("PUT", notes + "/{key}", self._edit_note),
            ("GET", "/issues", self._list_issues),
            ("POST", "/issues", self._add_issue),
            ("GET", "/issues/{key}", lambda _, key: self._issue(self._find(self._issues, key))),
            ("PUT", "/issues/{key}", self._edit_issue),
        ):
            server.route(method, f"/projects/{self.id}{path}", function)

    def _valid(self, request):
        if not self.may_write:
            raise gitlab.error(403, "403 Forbidden")
        sent = request.json
        for name, longest in self.LONGEST.items():
            if len(sent.get(name, "")) > longest:
                raise gitlab.error(400, {name: [f"is too long (maximum is {longest} characters)"]})
        text = sent.get("body") or sent.get("description") or ""
        assert not any(line.startswith("/") for line in text.splitlines()), "a quick action"
        return sent

    def start_pipeline(self, commit):
        """The merge request's own, of its head or of a merge."""
        ref = f"refs/merge-requests/{self.number}/{'head' if commit == self.head else 'merge'}"
        self.pipeline = {"id": next(self._ids), "project_id": self.id, "sha": commit, "ref": ref}

    def _token(self, request):
        return {"id": 1, "scopes": self.server.scopes[self.server.token_of(request)]}

    def _member(self, _, key):
        return {"id": int(key), "access_level": self.DEVELOPER if self.may_write else self.GUEST}

    def _merge_request(self, _):
        source = {"sha": self.head, "source_project_id": self.source_project, "head_pipeline": self.pipeline}
        return {"iid": self.number, "state": "opened" if self.is_open else "merged", **source}

    def _commit(self, _, sha):
        if sha not in self.parents:
            raise gitlab.error(404, "404 Commit Not Found")
        return {"id": sha, "parent_ids": self.parents[sha]}

    def _set_status(self, request, sha):
        sent = self._valid(request)
        assert sent["state"] in ("pending", "running", "success", "failed", "canceled", "skipped")
        if self.pipeline:  # anywhere else, the status would become a pipeline, and take this one's place
            assert (sha, sent["pipeline_id"], sent["ref"]) == tuple(map(self.pipeline.get, ("sha", "id", "ref")))
        if sent["state"] == "pending" and [state for state, _ in self.statuses(sha)][-1:] == ["pending"]:
            raise gitlab.error(400, "Cannot transition status via :enqueue from :pending")
        self._statuses.append((sha, sent["state"], sent["description"]))
        return Reply({"id": next(self._ids)}, 201)

    def _note(self, one):
        return {"id": one["id"], "body": one["body"], "author": {"username": one["author"]}}

    def _list_notes(self, request):
        notes = list(map(self._note, self.comments()))
        return self.server.page(request, notes if request.query.get("sort") == "asc" else notes[::-1])

    def _add_note(self, request):
        return Reply(self._note(self.comment(self._valid(request)["body"], request.user["username"])), 201)

    def _edit_note(self, request, key):
        note = self._find(self._comments, key)
        if note["author"] != request.user["username"]:
            raise gitlab.error(403, "403 Forbidden")
        note["body"] = self._valid(request)["body"]
        return self._note(note)

    def _issue(self, one):
        state = "opened" if one["is_open"] else "closed"
        return {"iid": one["number"], "description": one["body"], "web_url": one["url"], "state": state}

    def _list_issues(self, request):
        [author] = [user for user in self.server.users.values() if user["id"] == int(request.query["author_id"])]
        since, only_open = request.query.get("updated_after"), request.query.get("state") == "opened"
        found = self._issues_of(author["username"], since, only_open)
        return self.server.page(request, list(map(self._issue, found)))

    def _add_issue(self, request):
        sent = self._valid(request)
        return Reply(self._issue(self.open_issue(sent["description"], sent["title"], request.user["username"])), 201)

    def _edit_issue(self, request, key):
        sent = self._valid(request)
        changes = {"body": sent["description"]} if "description" in sent else {}
        if "state_event" in sent:
            changes["is_open"] = {"reopen": True, "close": False}[sent["state_event"]]
        return self._issue(self.edit_issue(self._find(self._issues, key)["number"], **changes))
