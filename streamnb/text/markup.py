"""Finds HTML, links, e-mail addresses and repost marks in text whose characters are already folded.

Each `*_end` function looks at `codes[at:end]` and returns where the thing that starts at `at` ends, or `at`.
"""

import functools
import html.entities
import string

import numpy as np
from numpy.typing import NDArray

from streamnb.compiled import inlined, int64
from streamnb.text.characters import CODE, INVISIBLE, SPACE, TABLE_SIZE
from streamnb.text.packing import Lookup, find, lookup, pack

Codes = NDArray[np.uint32]

LINK, ADDRESS, REPOST = map(ord, "🔗📧🔁")
"""The placeholders."""

_INLINE, _BLOCK, _HIDDEN = 1, 2, 3
# Only real tags go: Chinese headlines also put titles in angle brackets.
_INLINE_TAGS = "a abbr b big cite code del em font i ins mark s small span strike strong sub sup u wbr"
_BLOCK_TAGS = (
    "article aside audio blockquote body br button caption center col dd div dl dt embed figcaption figure "
    "footer form h1 h2 h3 h4 h5 h6 head header hr html iframe img input label li link main meta nav object "
    "ol p path pre section source svg table tbody td tfoot th thead title tr ul video"
)
_LONGEST_NAME = 40


def _members(characters: str) -> NDArray[np.bool_]:
    return np.isin(np.arange(128), list(map(ord, characters)))


_ALPHANUMERIC = string.ascii_lowercase + string.digits
_LETTERS = _members(string.ascii_lowercase)
_NAME = _members(_ALPHANUMERIC)
_HOST = _members(_ALPHANUMERIC + ".-")
_MAILBOX = _members(_ALPHANUMERIC + ".-_+")
_PATH = _members(_ALPHANUMERIC + ".-_+/:?=&%#~")
_TRAILING = _members(".:?#")
_HTTP, _HTTPS, _WWW, _CHAIN, _COMMENT, _COMMENT_END, _CLOSING = (
    pack([text])[0].copy() for text in ("http://", "https://", "www.", "//@", "<!--", "-->", "</")
)


@functools.cache
def markup_names() -> Lookup:
    """`<name` for each tag, and `&name` for each entity with its character."""
    entities = html.entities.name2codepoint | {"apos": ord("'")}
    tags = dict.fromkeys(_INLINE_TAGS.split(), _INLINE) | dict.fromkeys(_BLOCK_TAGS.split(), _BLOCK)
    tags |= {"script": _HIDDEN, "style": _HIDDEN}
    return lookup(
        {f"&{name.lower()}": code for name, code in entities.items()}
        | {f"{opening}{name}": kind for name, kind in tags.items() for opening in ("<", "</")}
        | {"<!doctype": _BLOCK}
    )


@inlined
def _at(codes: Codes, at: int, end: int) -> int:
    return codes[at] & CODE if at < end else 0


@inlined
def _among(members: NDArray[np.bool_], code: int) -> bool:
    return code < 128 and members[code]


@inlined
def _run_end(codes: Codes, at: int, end: int, members: NDArray[np.bool_]) -> int:
    while _among(members, _at(codes, at, end)):
        at += 1
    return at


@inlined
def _starts(codes: Codes, at: int, end: int, prefix: Codes) -> bool:
    matched = 0
    while matched < len(prefix) and _at(codes, at + matched, end) == prefix[matched]:
        matched += 1
    return matched == len(prefix)


@inlined
def _tag(codes: Codes, at: int, end: int, names: Lookup) -> tuple[int, int]:
    """The end and the kind of the tag at `at`."""
    after = _run_end(codes, at + 2, end, _NAME)
    kind = find(names, codes, at, after) if after <= end else 0
    following = _at(codes, after + (_at(codes, after, end) == SPACE), end)
    if kind and (following == ord(">") or following == ord("/") or _among(_LETTERS, following)):
        while after < end and codes[after] & CODE != ord("<"):
            after += 1
            if codes[after - 1] & CODE == ord(">"):
                return after, kind
    return at, 0


@inlined
def _html_end(codes: Codes, at: int, end: int, names: Lookup, closable: bool) -> tuple[int, int, bool]:
    """A tag, a comment, or a script with its content.

    Also returns what takes its place, and whether a search for a closer is still of use.
    """
    after, kind = _tag(codes, at, end, names)
    comment = _starts(codes, at, end, _COMMENT)
    if not closable or not (comment or (kind == _HIDDEN and not _starts(codes, at, end, _CLOSING))):
        return after, INVISIBLE if kind == _INLINE else SPACE, closable
    for closer in range(at + 2, end):
        if comment and _starts(codes, closer, end, _COMMENT_END):
            return closer + len(_COMMENT_END), SPACE, True
        if not comment and _starts(codes, closer, end, _CLOSING):
            closed, kind = _tag(codes, closer, end, names)
            if kind == _HIDDEN:
                return closed, SPACE, True
    return after, SPACE, False


@inlined
def _entity_end(codes: Codes, at: int, end: int, names: Lookup) -> tuple[int, int]:
    """Also returns the character that the entity stands for."""
    numeric = _at(codes, at + 1, end) == ord("#")
    after = _run_end(codes, at + 1 + numeric, min(end, at + 12), _NAME)
    if _at(codes, after, end) != ord(";"):
        return at, 0
    code = 0 if numeric else find(names, codes, at, after)
    if numeric:
        base = 16 if _at(codes, at + 2, end) == ord("x") else 10
        for place in range(at + 2 + (base == 16), after):
            character = _at(codes, place, end)
            digit = character - (ord("0") if character <= ord("9") else ord("a") - 10)
            if digit >= base:
                return at, 0
            code = code * base + digit
    return (after + 1, code) if 0 < code < TABLE_SIZE else (at, 0)


@inlined
def _repost_end(codes: Codes, at: int, end: int) -> int:
    """Weibo's `//@name:`."""
    if _starts(codes, at, end, _CHAIN):
        for place in range(at + len(_CHAIN), min(end, at + _LONGEST_NAME)):
            if codes[place] & CODE == ord(":"):
                return place + 1
            if codes[place] & CODE == ord("/"):
                break
    return at


@inlined
def _domain_end(codes: Codes, at: int, end: int) -> int:
    """A host name that ends in a dot and two letters or more."""
    after = _run_end(codes, at, min(end, at + 255), _HOST)
    after -= after > at and codes[after - 1] & CODE == ord(".")
    suffix = after
    while suffix > at and _among(_LETTERS, codes[suffix - 1] & CODE):
        suffix -= 1
    return after if after - suffix >= 2 and suffix > at + 1 and codes[suffix - 1] & CODE == ord(".") else at


@inlined
def _link_end(codes: Codes, at: int, end: int, bare: bool) -> int:
    """A link with a scheme or, if `bare`, one such as `www.example.cn` or `t.cn/A6x`."""
    found = _starts(codes, at, end, _HTTP) or _starts(codes, at, end, _HTTPS)
    if bare and not found:
        domain = _domain_end(codes, at, end)
        found = domain > at and (_at(codes, domain, end) == ord("/") or _starts(codes, at, end, _WWW))
    after = at
    while found and _among(_PATH, _at(codes, after, end)) and not _starts(codes, after, end, _CHAIN):
        after += 1
    while after > at and _among(_TRAILING, codes[after - 1] & CODE):
        after -= 1
    return after


@inlined
def _address_end(codes: Codes, at: int, end: int) -> int:
    sign = _run_end(codes, at, end, _MAILBOX)
    domain = _domain_end(codes, sign + 1, end) if _at(codes, sign, end) == ord("@") else 0
    return domain if domain > sign + 1 else at


@inlined
def next_piece(
    codes: Codes, at: int, end: int, previous: int, table: Codes, names: Lookup, closable: bool
) -> tuple[int, int, bool]:
    """Where the piece of text at `at` ends, the one folded character that stands for it, and `closable`."""
    code, after, replacement = codes[at] & CODE, at, SPACE
    if code == ord("<"):
        after, replacement, closable = _html_end(codes, at, end, names, closable)
    elif code == ord("&"):
        after, character = _entity_end(codes, at, end, names)
        replacement = table[character]
    elif code == ord("/"):
        after, replacement = _repost_end(codes, at, end), REPOST
    elif _among(_NAME, code):
        first = not _among(_MAILBOX, previous & CODE)
        after, replacement = _link_end(codes, at, end, first), LINK
        if first and after == at:
            after, replacement = _address_end(codes, at, end), ADDRESS
    if after > at:
        return after, replacement, closable
    return at + 1, int64(codes[at]), closable
