"""Which words are forms of each other, and which say too little to search for, in each language."""

import re
import unicodedata
from collections.abc import Iterable
from functools import cache
from typing import Annotated

import Stemmer
from pydantic import AfterValidator

from notestore.search.words import UNSPACED, fold, is_unspaced

STEMMER_VERSION: str = Stemmer.version()

_LETTERS = re.compile(rf"[^\W_{UNSPACED}]+")
_LONGEST_WORD = 64
# Questions are full of these and notes may not be, so that counting would take them for rare and telling.
_FUNCTION_WORDS = {
    "english": """a about am an and any anyone anything are as at be been being but by can could did do does
        for from had has have he her him his how i if in into is it its many me much my of on or our s she
        should so some something t than that the their them then there these they this those to us was we
        were what when where which who whom whose why will with would you your""",
    "german": """aber als am an auch auf aus bei das dass dem den der des die ein eine einem einen einer
        eines er es für gab gibt haben hat hatte ich im in ist kann mein meine mit nach oder sich sie sind
        um und viel viele vom von wann war waren warum was welche welchem welchen welcher welches wem wen
        wer werden wie wir wird wo wurde wurden zu zum zur""",
    "french": """à au aux avec c ce ces cette combien comment d dans de des du elle en est et été il ils j
        je l la le les ma mes mon nous on ont ou où par pour pourquoi qu quand que quel quelle quelles quels
        qui quoi s sa se ses son sont sur t un une vous y""",
    "spanish": """a al como con cual cuales cuando cuantas cuanto cuantos de del donde el en era es esta
        este fue ha hay la las lo los me mi o para por que quien quienes se son su sus un una y yo""",
    "italian": """a al che chi ci come con cosa da dei del della di dove e gli ha ho i il in l la le lo mi
        mio o per perché qual quale quali quando quanti quanto si sono su un una""",
    "portuguese": """a ao as com como da das de do dos e em eu foi meu minha na no o onde os ou para por
        quais qual quando quanto quantos que quem são se um uma""",
    "dutch": """aan als bij dat de die een en er heb heeft het hoe hoeveel ik in is met mijn of om op te van
        voor waar waarom wanneer was wat welk welke werd wie zijn""",
    "russian": """а был была были было в где для зачем и из или к как какая какие какое какой когда кто ли
        мне мой на о от по почему с сколько у что это я""",
}


def _known(language: str) -> str:
    if language not in Stemmer.algorithms():
        raise ValueError(f"choose one of {', '.join(Stemmer.algorithms())}")
    return language


Language = Annotated[str, AfterValidator(_known)]


@cache
def function_words(language: str) -> frozenset[str]:
    """Folded. Empty for a language with no list, where only its rarity tells what a word is worth."""
    return frozenset(fold(_FUNCTION_WORDS.get(language, "")).split())


def accented_words(text: str) -> set[str]:
    """The words that a stemmer must also see as they are written, since its rules depend on accents."""
    if text.isascii():
        return set()
    found = {word for piece in set(text.lower().split()) if not piece.isascii() for word in _composed(piece)}
    return {word for word in found if not word.isascii()}


def _composed(piece: str) -> list[str]:
    # Normalising is slow on a long run of accents.
    return _LETTERS.findall(unicodedata.normalize("NFC", piece)) if len(piece) < 4 * _LONGEST_WORD else []


def stems(words: Iterable[str], language: str) -> list[tuple[str, str]]:
    """The stem of each word and the word itself, both folded."""
    wanted = [word for word in words if len(word) <= _LONGEST_WORD and not is_unspaced(word)]
    # A stemmer must not be shared between threads, and is cheap to make without its cache.
    found = zip(Stemmer.Stemmer(language, 0).stemWords(wanted), wanted, strict=True)
    return [(stem, word) if word.isascii() else (fold(stem), fold(word)) for stem, word in found if stem]
