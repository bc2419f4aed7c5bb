import io
import socket
from contextlib import closing

from lanewatch import chunked
from tests.api import Api
from tests.reports import ONE_OF_EACH


def test_a_chunked_upload_is_read_to_its_end(served):
    token = served.create_project("chunked")
    pieces = iter([ONE_OF_EACH[:50], ONE_OF_EACH[50:]])  # urllib sends an iterator in chunks
    counts = Api("chunked", token, served.url).upload(pieces, commit="abc1", wait=1)["counts"]
    assert (counts["passed"], counts["failed"]) == (1, 1)


def test_expect_100_continue_is_answered(served):
    with closing(socket.create_connection(("127.0.0.1", served.port), timeout=20)) as client:
        client.sendall(
            b"GET /healthz HTTP/1.1\r\nHost: localhost\r\nExpect: 100-continue\r\nTransfer-Encoding: chunked\r\n\r\n"
        )
        assert client.recv(100).startswith(b"HTTP/1.1 100 Continue")


def test_a_chunked_body_has_a_limit(monkeypatch):
    monkeypatch.setattr(chunked, "LONGEST_BODY", 10)
    environ = {
        "HTTP_TRANSFER_ENCODING": "chunked",
        "wsgi.input_terminated": True,
        "wsgi.input": io.BytesIO(ONE_OF_EACH),
    }
    statuses = []
    chunked.with_content_length(None)(environ, lambda status, headers: statuses.append(status))
    assert statuses == ["413 Content Too Large"]
