"""The few API calls that show a stack to be working."""

import json
import urllib.request

REPORT = b"""<testsuites tests="2" name="AllTests"><testsuite name="Gemm" tests="2">
<testcase name="Half" status="run" result="completed" time="0.1" classname="Gemm"/>
<testcase name="Float" status="run" result="completed" time="0.1" classname="Gemm"><failure message="off"/></testcase>
</testsuite></testsuites>"""


def call(stack, slug, token, path, body=None):
    headers = {"Authorization": f"Bearer {token}", "Content-Type": "application/xml"}
    request = urllib.request.Request(f"{stack.url}/api/v1/projects/{slug}/{path}", body, headers)
    with urllib.request.urlopen(request, timeout=60) as response:
        return json.load(response)


def commits(stack, slug, token):
    return sorted(run["commit"] for run in call(stack, slug, token, "runs/")["results"])
