"""What GitHub Actions and GitLab CI have in common: a job's files, and the store that they redirect downloads to."""

import io
import re
import zipfile

from tests.stand_ins.server import Refusal, Reply, StandIn


def zipped(files):
    """`files` has each name's text or bytes."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()


class Store(StandIn):
    """Like Azure's blob storage, it takes ranges that have both their ends, and refuses a token beside a signature."""

    def __init__(self):
        super().__init__()
        self.takes_ranges, self.bytes_sent, self._blobs = True, 0, {}
        self.route("GET", "/blobs/{name}", self._send)

    def redirect_to(self, name, content):
        self._blobs[name] = content
        return Reply(b"", 302, {"Location": f"{self.url}/blobs/{name}?sig=signature"})

    def _send(self, request, name):
        if "Authorization" in request.headers:
            raise Refusal(401, b"InvalidAuthenticationInfo")
        content, status, headers = self._blobs[name], 200, {}
        if self.takes_ranges and (asked := re.fullmatch(r"bytes=(\d+)-(\d+)", request.headers.get("Range", ""))):
            first, last = int(asked[1]), min(int(asked[2]), len(content) - 1)
            headers = {"Content-Range": f"bytes {first}-{last}/{len(content)}"}
            content, status = content[first : last + 1], 206
        self.bytes_sent += len(content)
        return Reply(content, status, headers)
