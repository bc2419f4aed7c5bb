"""Django reads no more of a body than Content-Length says, so it would take a chunked upload for an empty one."""

import json
from collections.abc import Iterable
from tempfile import SpooledTemporaryFile
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

MEBIBYTE = 2**20
LONGEST_BODY = 1024 * MEBIBYTE


def with_content_length(application: WSGIApplication) -> WSGIApplication:
    """Spool a chunked body, and hand it on as if its length had been stated."""

    def measured(environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        if "HTTP_TRANSFER_ENCODING" not in environ or not environ.get("wsgi.input_terminated"):
            return application(environ, start_response)
        with SpooledTemporaryFile(4 * MEBIBYTE) as body:
            while block := environ["wsgi.input"].read(MEBIBYTE):
                body.write(block)
                if body.tell() > LONGEST_BODY:
                    start_response("413 Content Too Large", [("Content-Type", "application/json")])
                    return [json.dumps({"error": f"The request is over {LONGEST_BODY // MEBIBYTE} MiB."}).encode()]
            environ.update({"CONTENT_LENGTH": str(body.tell()), "wsgi.input": body})
            body.seek(0)
            return application(environ, start_response)

    return measured
