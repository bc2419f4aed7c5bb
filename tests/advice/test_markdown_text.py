import pytest

from advice.markdown_text import LONGEST_DOCUMENT, block, code, sentences, within_limit


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("It failed 3 of 1,200 runs (0.3%), and isn't re-run.", "It failed 3 of 1,200 runs (0.3%), and isn't re-run."),
        ("While running Gemm.Half, ask @ann (#12).", "While running `Gemm.Half`, ask `@ann` (`#12`)."),
        ("x\n/close !3 GH-4 www.a.org :smile: <b>", "x `/close` `!3` `GH-4` `www.a.org` `:smile`: `<b>`"),
        ("`a @b`", "`` `a `` `` @b` ``"),
    ],
)
def test_only_plain_words_stay_outside_code(text, shown):
    assert sentences(text) == shown


def test_no_line_escapes_a_block():
    assert block(["```", "/close", "a\rb"]) == "    ```\n    /close\n    a b"


def test_a_long_document_is_cut_between_lines():
    line = f"- {code('@ann ' * 30)}"
    cut = within_limit("\n".join([line] * 1000))
    assert len(cut) <= LONGEST_DOCUMENT
    assert set(cut.splitlines()) == {line, "", "The rest does not fit here."}
