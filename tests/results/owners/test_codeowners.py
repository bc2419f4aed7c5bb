"""Each host's rules, as its documentation gives them."""

import pytest

from results.owners.codeowners import CodeownersFile, host_of


def owners(text, path, host):
    return [owner for line in CodeownersFile(text, host).deciding(path) for owner in line.owners]


@pytest.mark.parametrize(
    ("pattern", "path", "on_github", "on_gitlab"),
    [
        ("*", "a/.b", True, True),
        ("*.cu", "test/a.cu", True, True),
        ("*.cu", "test/a.CU", False, False),
        ("/test/", "test/blas/a.cc", True, True),
        ("/test/", "src/test/a.cc", False, False),
        ("test/", "src/test/a.cc", True, True),
        ("test/", "unittest/a.cc", False, False),
        ("/test", "test/a.cc", True, False),
        ("test/blas/", "cpp/test/blas/a.cc", False, True),
        ("/test/*", "test/a.cc", True, True),
        ("/test/*", "test/blas/a.cc", False, False),
        ("/test/**", "test/blas/a.cc", True, False),
        ("/test/**/a.cc", "test/a.cc", True, True),
        ("**/blas", "test/blas/a.cc", True, False),
        ("/a?.cc", "a1.cc", True, True),
        (r"/my\ tests/", "my tests/a.cc", True, True),
        ("/c++/é.cc", "c++/é.cc", True, True),
        (r"\#a.cc", "#a.cc", False, True),
        ("/sm[7-9]0.cu", "sm80.cu", False, True),
        ("/sm[!7]0.cu", "sm70.cu", False, False),
        ("/sm[!7]0.cu", "sm80.cu", False, True),
        ("/sm[9-7.cu", "sm80.cu", False, False),
        ("/", "a.cc", False, True),
        ("*a" * 30 + "b", "a" * 200, False, False),  # a backtracking matcher would never finish
    ],
)
def test_patterns(pattern, path, on_github, on_gitlab):
    matches = [bool(owners(f"{pattern} @a", path, host)) for host in ("github", "gitlab")]
    assert matches == [on_github, on_gitlab]


@pytest.mark.parametrize("host", ["github", "gitlab"])
def test_the_last_match_wins_even_if_it_names_nobody(host):
    text = "# all\r* @all\r\n\r\n/test/\t@org/qa  ann@example.org\r\n/test/old/\r\n"
    assert [owners(text, path, host) for path in ("a.cc", "test/a.cc", "test/old/a.cc")] == [
        ["@all"],
        ["@org/qa", "ann@example.org"],
        [],
    ]


def test_github_skips_invalid_lines_and_comments():
    text = "* @all # ask @bob\n*.cc qa @qa\n!a.cc @x\n*.[ch]c @x\n[Tests] @x"
    assert owners(text, "a.cc", "github") == ["@all"]
    assert CodeownersFile(text, "github").skipped == [2, 3, 4, 5]


def test_each_gitlab_section_has_its_own_say():
    text = """
        * @all
        [GPU code][2] @org/gpu/core @@maintainer
        *.cu
        /test/fft/*.cu qa @fft
        !/test/old/
        /test/old/a.cu @old
        ^[Tests]
        /test/ @qa
        [Broken
        /test/fft/ @fft
        [gpu CODE]
        /test/b.cu @b
    """
    assert owners(text, "test/a.cu", "gitlab") == ["@all", "@org/gpu/core", "@@maintainer", "@qa"]
    assert owners(text, "test/fft/a.cu", "gitlab") == ["@all", "@fft", "@fft"]
    assert owners(text, "test/old/a.cu", "gitlab") == ["@all", "@qa"]
    assert owners(text, "test/b.cu", "gitlab") == ["@all", "@b", "@qa"]


def test_the_place_and_sections_tell_the_host_better_than_the_sender():
    assert host_of(".github/CODEOWNERS", "* @a", "gitlab") == "github"
    assert host_of(".gitlab/CODEOWNERS", "* @a", "github") == "gitlab"
    assert host_of("CODEOWNERS", "[Docs] @a\n*.md", "") == "gitlab"
    assert host_of("CODEOWNERS", "* @a", "gitlab") == "gitlab"
    assert host_of("CODEOWNERS", "[ab].cc @a", "") == "github"
