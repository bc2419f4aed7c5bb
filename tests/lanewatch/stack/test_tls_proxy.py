"""The manual's nginx set-up, run as it is written, with a certificate made on the spot."""

import os
import re
import shutil
import subprocess
import sys
import urllib.request
from pathlib import Path

import pytest

from tests.api import Api
from tests.reports import ONE_OF_EACH
from tests.served import Served, free_port, wait_until

MANUAL = Path(__file__).parents[3] / "docs/operating.md"
NGINX = shutil.which("nginx", path=f"{os.environ['PATH']}:/usr/sbin")
MAKE_CERTIFICATE = (
    "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 1 -subj /CN=localhost"
    " -addext subjectAltName=DNS:localhost -out lanewatch.pem -keyout lanewatch.key"
)
# What a distribution's nginx.conf supplies, kept inside the test's folder.
AROUND_THE_SERVER = """
daemon off;
master_process off;
pid nginx.pid;
error_log stderr;
events {}
http {
    access_log off;
    client_body_temp_path body; proxy_temp_path proxy; fastcgi_temp_path fastcgi;
    uwsgi_temp_path uwsgi; scgi_temp_path scgi;
    SERVER
}
"""

pytestmark = pytest.mark.skipif(not (NGINX and shutil.which("openssl")), reason="needs nginx and openssl")


@pytest.fixture(scope="module")
def proxied(tmp_path_factory):
    """The stack, and the https address of its proxy."""
    folder, port = tmp_path_factory.mktemp("nginx"), free_port()
    subprocess.run(MAKE_CERTIFICATE.split(), cwd=folder, check=True, capture_output=True)
    address = f"https://localhost:{port}"
    with Served(env={"LANEWATCH_URL": address}) as stack, pytest.MonkeyPatch.context() as patch:
        [server] = [block for block in MANUAL.read_text().split("\n\n") if block.startswith("    server {")]
        places = {"443": f"127.0.0.1:{port}", "/etc/ssl": str(folder), "http://127.0.0.1:8000": stack.url}
        for written, actual in places.items():
            server = server.replace(written, actual)
        (folder / "nginx.conf").write_text(AROUND_THE_SERVER.replace("SERVER", server))
        patch.setenv("SSL_CERT_FILE", str(folder / "lanewatch.pem"))
        patch.setattr(urllib.request, "_opener", None)  # it keeps the certificates that it first trusted
        with subprocess.Popen([NGINX, "-p", folder, "-c", "nginx.conf", "-e", "stderr"]) as nginx:
            try:
                wait_until((folder / "nginx.pid").exists)
                yield stack, address
            finally:
                nginx.terminate()


@pytest.mark.slow
def test_the_downloaded_client_uploads_and_is_given_https_links(proxied, tmp_path):
    stack, address = proxied
    token = stack.create_project("client")
    urllib.request.urlretrieve(f"{address}/client/lanewatch.pyz", tmp_path / "lanewatch.pyz")
    padding = os.urandom(2**20).hex().encode()  # past nginx's own limit on a body, even when compressed
    (tmp_path / "Test.xml").write_bytes(ONE_OF_EACH + b"<!-- " + padding + b" -->")
    env = os.environ | {"LANEWATCH_URL": address, "LANEWATCH_PROJECT": "client", "LANEWATCH_TOKEN": token}
    command = [sys.executable, "lanewatch.pyz", "upload", "--lane", "cpu", "--commit", "abc1", "Test.xml"]
    sent = subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True)
    assert sent.returncode == 0, sent.stderr

    api = Api("client", token, address)
    api.upload(iter([ONE_OF_EACH[:50], ONE_OF_EACH[50:]]), commit="abc2", wait=1)  # sent in chunks
    assert api.get("runs/", limit=1)["next"].startswith(f"{address}/api/")
    assert api.commits() == ["abc1", "abc2"]


@pytest.mark.slow
def test_the_first_account_is_made_in_a_browser_with_secure_cookies(proxied, browser):
    stack, address = proxied
    link = wait_until(lambda: re.search(rf"{address}/\w\S+", stack.log))[0]
    with browser.new_context(ignore_https_errors=True) as context:
        page = context.new_page()
        assert "max-age=31536000" in page.goto(link).headers["strict-transport-security"]
        form = {
            "username": "admin",
            "email": "admin@example.org",
            "password1": "ninety-lanes",
            "password2": "ninety-lanes",
        }
        for name, value in form.items():
            page.fill(f"[name={name}]", value)
        with page.expect_navigation():
            page.press("[name=password2]", "Enter")
        page.goto(f"{address}/account/")
        assert page.url == f"{address}/account/"
        assert {cookie["secure"] for cookie in context.cookies()} == {True}
