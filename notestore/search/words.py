"""What counts as a word. Notes and queries are folded alike, into words with only spaces between them.

SQLite's own tokenizers cannot find a Chinese word inside a sentence, so it is given folded text.
"""

import re
import unicodedata

BREAK = "¦"
"""The word that stands for punctuation in a script without spaces, so that no match runs across it."""

# Thai, Lao, Tibetan, Burmese, Khmer, kana, Han and Hangul, whose particles are joined to their words.
UNSPACED = (
    "\u0e00-\u109f\u1780-\u17ff\u3005-\u3007\u3040-\u312f\u3400-\u9fff\uac00-\ud7a3\U00020000-\U0003ffff"
)
_IS_UNSPACED = re.compile(f"[{UNSPACED}]")
# Accents, Hebrew and Arabic vowel points, and variation selectors. Other scripts need their marks.
_OPTIONAL = re.compile(
    "[\u0300-\u036f\u0591-\u05c7\u064b-\u065f\u0670\u1ab0-\u1aff\u1dc0-\u1dff\u20d0-\u20ff"
    "\ufe00-\ufe0f\U000e0100-\U000e01ef]"
)
_STROKED = str.maketrans({"ø": "o", "ł": "l", "đ": "d", "ħ": "h", "ı": "i", "æ": "ae", "œ": "oe"})
_DECOMPOSED = re.compile(
    "[\u1100-\u1112][\u1161-\u1175][\u11a8-\u11c2]?|[\u3040-\u30ff\uff66-\uff9d][\u3099\u309a\uff9e\uff9f]"
)
_PLUS_PLUS = re.compile(r"\+\+(?<=[a-z]\+\+)(?<![^ .][a-z]\+\+)")
_SHARP = re.compile(r"#(?<=[a-z]#)(?<![^ .][a-z]#)(?![^ .])")
_PAUSE = re.compile(rf"\.(?<=[{UNSPACED}] \.)(?=[. ]* [{UNSPACED}])")
_RUN = re.compile(f"[{UNSPACED}](?: [{UNSPACED}])*")
_REMEMBERED = 1 << 16


def _spell(character: str) -> str:
    """Punctuation becomes a full stop, but for the + and # that may belong to a name."""
    category = unicodedata.category(character)
    if character in "+#":
        return character
    if character.isspace() or character == "\u200b":
        return " "
    if category == "Cf" or (category[0] == "M" and _OPTIONAL.match(character)):
        return ""
    if category == "So" and character != BREAK:
        return f" {character} "
    if category[0] not in "LMN":
        return "."
    if _IS_UNSPACED.match(character):
        return f" {character} "
    plain = unicodedata.normalize("NFKD", unicodedata.normalize("NFKD", character).casefold())
    return plain.translate(_STROKED) if plain == character else "".join(map(_spell, plain))


class _Spellings(dict[int, str]):
    def __missing__(self, code: int) -> str:
        if len(self) > _REMEMBERED:
            self.clear()
        self[code] = spelling = _spell(chr(code))
        return spelling


_SPELLINGS = _Spellings()


def compose(text: str) -> str:
    """Join the kana and Hangul that some systems store in parts."""
    if text.isascii():
        return text
    return _DECOMPOSED.sub(lambda parts: unicodedata.normalize("NFKC", parts[0]), text)


def fold(text: str) -> str:
    """Each character's share of the result has the same length wherever it stands, once composed."""
    folded = compose(text).translate(_SPELLINGS)
    # The stand-ins are characters that folding never leaves, so c++ and c# match only themselves.
    folded = _SHARP.sub("ⁿ", _PLUS_PLUS.sub("⁺⁺", folded))
    if not text.isascii():
        folded = _PAUSE.sub(BREAK, folded)
    return folded.replace(".", " ").replace("+", " ").replace("#", " ")


def is_unspaced(word: str) -> bool:
    """Whether a folded word or a token is of a script without spaces, where each character is a word."""
    return _IS_UNSPACED.match(word) is not None


def token_width(character: str) -> int:
    """Two characters say enough in Chinese, Japanese and Korean. An alphabet such as Thai needs three."""
    return 3 if character < "\u3000" else 2


def tokens_of(words: list[str]) -> str:
    """What is indexed: a token for each folded word. An unspaced character takes the next ones along."""
    joined = " ".join(words)
    return joined if joined.isascii() else _RUN.sub(_overlapping, joined)


def _overlapping(run: re.Match[str]) -> str:
    characters = run[0][::2]
    return " ".join([characters[at : at + token_width(each)] for at, each in enumerate(characters)])
