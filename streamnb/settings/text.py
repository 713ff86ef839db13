"""Settings that turn a text into features. All of them shape the state."""

import re
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator
from pydantic_settings import NoDecode

from streamnb.settings.base import Section

LONGEST_WORD = 32
"""The characters that an entry of a word list may have."""

_ENTRY = re.compile(r"(?P<word>.+?)(?:\s+\d+(?:\s+[a-zA-Z]{1,4})?|(?<=[^\x00-\x7f])\s+[a-z]{1,4})?")


def _entries(value: Any) -> Any:
    """Read a word list from a file in jieba's format: a word a line, then maybe a frequency and a tag."""
    if not isinstance(value, str | Path):
        return value
    try:
        lines = Path(value).read_text(encoding="utf-8-sig").split("\n")
    except UnicodeDecodeError:
        raise ValueError(f"{value} is not UTF-8: save it as UTF-8") from None
    except OSError as error:
        raise ValueError(f"cannot read {value}: {error.strerror}") from None
    words = []
    for number, line in enumerate(lines, 1):
        if entry := _ENTRY.fullmatch(line.strip()):
            word = entry["word"]
            if len(word) > LONGEST_WORD or re.search(r"[\x00-\x1f]|.[,;，；].|\s[-+]?\d*[.-]\d", word):
                raise ValueError(
                    f"{value}, line {number}: expected a word of at most {LONGEST_WORD} characters, "
                    "then maybe a whole-number frequency and a tag, with spaces between"
                )
            words.append(word)
    return words


Words = Annotated[
    tuple[Annotated[str, Field(min_length=1, max_length=LONGEST_WORD)], ...],
    NoDecode,
    BeforeValidator(_entries),
]
"""A list of words, or the path of a file that holds them. The words are kept, never the path."""


class TextSettings(Section):
    tokenizer: Literal["chars", "words", "both"] = "chars"
    ngrams: tuple[int, int] = (1, 2)
    term_frequency: Literal["presence", "sublinear", "counts"] = "sublinear"
    hash_bits: int = Field(20, ge=8, le=21)
    dictionary: Words = ()
    remove_stop_words: bool = False
    stop_words: Words = ()
    join_negations: bool = False
    contrast_weight: float = Field(1.0, ge=1, le=4)

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if not 1 <= self.ngrams[0] <= self.ngrams[1] <= 5:
            raise ValueError(f"ngrams must be a range within 1 to 5, got {list(self.ngrams)}")
        if self.dictionary and self.tokenizer == "chars":
            raise ValueError('a dictionary needs tokenizer = "words" or "both"')
        if self.stop_words and not self.remove_stop_words:
            raise ValueError("stop_words needs remove_stop_words = true")
        return self
