"""Users' text, made safe to show."""


def printable(text: str) -> str:
    """`text` with its control characters spelt out, so that no terminal obeys them."""
    if text.isprintable():
        return text
    return "".join(letter if letter.isprintable() else repr(letter)[1:-1] for letter in text)
