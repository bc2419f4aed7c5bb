"""Tests that have source files, and CODEOWNERS files for them."""

from urllib.parse import urlencode

from urllib3 import encode_multipart_formdata

from tests.reports import gtest_xml

FILES = {"Gemm.Half": "test/blas/gemm_test.cc", "Fft.Prime": "test/fft/fft_test.cc", "Io.Reads": "tools/io_test.cc"}
PATHS = tuple(FILES.values())
CODEOWNERS = "/test/blas/ @NumKern/blas\n/test/fft/ @numkern/fft ann@example.org\n"


def with_files(files=FILES, outcome="passed", root="/ci/src/"):
    attributes = {name: {"file": root + file, "line": "7"} for name, file in files.items()}
    return gtest_xml(dict.fromkeys(files, outcome), attributes=attributes)


def send_codeowners(api, text=CODEOWNERS, files=PATHS, **query):
    body, content_type = encode_multipart_formdata([("file", ("part", part)) for part in (text, "\0".join(files))])
    return api.call("POST", f"codeowners/?{urlencode(query)}", body, content_type)


def owners_by_test(api, path="tests/", **query):
    return {row["test"]: row["owners"] for row in api.list(path, **query)}
