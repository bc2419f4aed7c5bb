"""The one way to reach a code host."""

from collections.abc import Iterator
from contextlib import contextmanager

from notify.codehost.hosts.errors import NOT_THIS_API, HostError, UnavailableError
from notify.codehost.hosts.interface import Host
from notify.codehost.models import CodeHost
from notify.outgoing.encryption import UnreadableSecretError
from notify.outgoing.guard import GuardError, guarded


@contextmanager
def connected(settings: CodeHost, seconds: float) -> Iterator[Host]:
    """The host can be used inside the block, and for so long in all."""
    try:
        with guarded(seconds):
            yield _signed_in(settings, settings.token.reveal())
    except UnreadableSecretError as error:
        raise UnavailableError(f"The token cannot be read. {error}") from error
    except GuardError as error:
        raise UnavailableError(str(error)) from error


def _signed_in(settings: CodeHost, token: str) -> Host:
    from notify.codehost.hosts.gitea import Gitea
    from notify.codehost.hosts.github import GitHub
    from notify.codehost.hosts.gitlab import GitLab

    clients: dict[str, type[GitHub | GitLab]] = {
        CodeHost.Kind.GITHUB: GitHub,
        CodeHost.Kind.GITLAB: GitLab,
        CodeHost.Kind.GITEA: Gitea,
    }
    try:
        return clients[settings.kind](settings.address, settings.repository, token)
    except HostError:
        raise
    except Exception as error:  # a library can fail in any way on an answer of another shape
        raise UnavailableError(NOT_THIS_API) from error
