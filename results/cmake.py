import re


def argument(text: str) -> str:
    """One CMake argument that means exactly this text: a bracket argument expands no variable and splits no list."""
    if re.fullmatch(r"[a-z_][A-Za-z0-9_.+-]*", text):
        return text
    equals = "="
    while f"]{equals}]" in f"{text}]":
        equals += "="
    return f"[{equals}[{text}]{equals}]"
