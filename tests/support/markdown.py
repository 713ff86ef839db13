"""The code blocks, links and headings of a page of the docs."""

import re
import shlex
from typing import NamedTuple

from markdown_it import MarkdownIt


class Block(NamedTuple):
    """The words after the fence are its language, then maybe `skip` or `file=NAME`."""

    language: str
    options: list[str]
    code: str
    line: int

    @property
    def file(self):
        return next(
            (option.removeprefix("file=") for option in self.options if option.startswith("file=")), None
        )

    @property
    def runs(self):
        return self.language in ("sh", "python") and not self.options


class Page:
    def __init__(self, path):
        self.path = path
        self._tokens = MarkdownIt("commonmark").enable("table").parse(path.read_text(encoding="utf-8"))

    @property
    def blocks(self):
        fences = [(token, token.info.split() or [""]) for token in self._tokens if token.type == "fence"]
        return [Block(words[0], words[1:], token.content, token.map[0] + 1) for token, words in fences]

    @property
    def links(self):
        inline = [child for token in self._tokens for child in token.children or ()]
        return [
            one.attrs.get("href") or one.attrs["src"] for one in inline if one.type in ("link_open", "image")
        ]

    @property
    def anchors(self):
        """As GitHub makes them of the headings."""
        pairs = zip(self._tokens, self._tokens[1:], strict=False)
        headings = [title.content for token, title in pairs if token.type == "heading_open"]
        return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def calls(code):
    """The arguments of each `streamnb` command in some lines of shell."""
    for line in code.replace("\\\n", " ").splitlines():
        for call in re.finditer(r"(?:^|[|;&(] *|/bin/)streamnb ([^|;&>)#]*)", line):
            yield shlex.split(call[1])
