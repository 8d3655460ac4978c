import sqlite3
from contextlib import closing

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from notestore.operations.search import search
from notestore.operations.workspaces import create_workspace
from notestore.operations.writing import write
from notestore.search.query import Piece, Term
from notestore.search.words import BREAK, fold, tokens_of
from notestore.settings import Settings
from notestore.store import Store

NOTES = {
    "chinese": "明天在北京开会",
    "apart": "去过东北,京都还没去",
    "japanese": "昨日はがっこうでPythonを勉強しました",
    "korean": "서울에서 만나요",
    "thai": "ฉันชอบกินข้าวผัด",
    "hindi": "यह किताब अच्छी है",
    "arabic": "الكِتَابُ جديد",
    "greek": "Ο ΔΡΌΜΟΣ",
    "french": "Un Café crème à Łódź, Straße",
    "decomposed": "re\u0301sume\u0301 か\u3099いこく",
    "cpp": "Templates in C++, mostly",
    "csharp": "Generics in C#.",
    "plain-c": "Pointers in C; count++",
    "hyphen": "the foo-bar option, snake_case",
    "reversed": "bar then foo",
    "operators": "this AND that, NOT NEAR an unclosed door",
    "zero": "alpha\x00omega",
    "emoji": "idea💡here ⚠️",
    "projects/harbour": "nothing of note",
}


@pytest.fixture(scope="module")
def found(tmp_path_factory):
    with Store(Settings(data=tmp_path_factory.mktemp("data"))) as store:
        access = store.authenticate(create_workspace(store, workspace="default").key)
        for path, content in NOTES.items():
            write(access, path=path, content=content, reason="test")
        yield lambda q, match="all": {
            item.path: item.snippet for item in search(access, q=q, match=match).items
        }


@pytest.mark.parametrize(
    ("q", "paths"),
    [
        ("北京", "chinese"),
        ("京", "chinese apart"),
        ("在北京开会", "chinese"),
        ("开会 明天", "chinese"),
        ("京北", ""),
        ("东北,京都", "apart"),
        ("がっこう", "japanese"),
        ("かっこう", ""),
        ("python 勉強", "japanese"),
        ("PYTHON", "japanese"),
        ("서울", "korean"),
        ("ข้าว", "thai"),
        ("किताब", "hindi"),
        ("कताब", ""),
        ("الكتاب", "arabic"),
        ("δρομος", "greek"),
        ("CAFE creme lodz strasse", "french"),
        ("cafe\u0301", "french"),
        ("résumé", "decomposed"),
        ("がいこく", "decomposed"),
        ("c++", "cpp"),
        ("C#", "csharp"),
        ("c", "plain-c"),
        ("count++", "plain-c"),
        ("foo-bar", "hyphen"),
        ("foo bar", "hyphen reversed"),
        ('"bar then"', "reversed"),
        ("“then bar”", ""),
        ("snake", "hyphen"),
        ("templ*", "cpp"),
        ("templ", ""),
        ('"bar th"*', "reversed"),
        ('"unclosed', "operators"),
        ("AND", "operators"),
        ("NOT NEAR(", "operators"),
        ("body:alpha", ""),
        ("omega", "zero"),
        ("alpha\x00omega", "zero"),
        ("💡", "emoji"),
        ("⚠", "emoji"),
        ("harbour", "projects/harbour"),
        ("projects/harbour", "projects/harbour"),
        ("pointer", "plain-c"),
        ('"pointer"', ""),
        ('"harbour nothing"', ""),
        ("†harbour", "projects/harbour"),
        ("ชอบกินข้", "thai"),
        ("กิ", "thai"),
        ('"pythonを勉強"', "japanese"),
        ("§*", ""),
        ("*", ""),
        ('""', ""),
        ("", ""),
    ],
)
def test_with_all_words_required_a_query_finds_exactly_the_notes_that_hold_them(found, q, paths):
    assert set(found(q)) == set(paths.split())


@settings(max_examples=200)
@given(st.text(max_size=12) | st.text('"*^:()-+{}\\,. aé北', max_size=12))
def test_no_input_is_a_syntax_error(found, q):
    assert set(found(q)) <= set(found(q, "best")) <= set(NOTES)


def test_a_snippet_is_the_text_as_it_was_written(found):
    assert found("cafe") == {"french": "Un Café crème à Łódź, Straße"}
    assert found("omega") == {"zero": "alpha omega"}


@pytest.mark.parametrize(
    ("q", "path"),
    [
        ("我们什么时候去北京开会？", "chinese"),
        ("だれがきのう勉強しましたか", "japanese"),
        ("ใครชอบกินข้าวผัดมากที่สุด" * 3, "thai"),
        ("서울에서는 언제 만나나요?", "korean"),
    ],
)
def test_a_sentence_in_a_script_without_spaces_finds_its_note_first(found, q, path):
    assert next(iter(found(q, "best"))) == path


@settings(max_examples=300)
@given(st.text("aé北京はก้ c+#.,。", min_size=1, max_size=14), st.data())
def test_any_run_of_a_notes_words_is_a_phrase_that_sqlite_finds_there(text, data):
    words = fold(text).split()
    assume(words and BREAK not in words)
    start = data.draw(st.integers(0, len(words) - 1))
    run = words[start : data.draw(st.integers(start + 1, len(words)))]
    tokens, prefix = Piece(run, quoted=True, prefix=False).tokens
    with closing(sqlite3.connect(":memory:")) as database:
        database.execute("CREATE VIRTUAL TABLE words USING fts5 (body, tokenize = ascii)")
        database.execute("INSERT INTO words VALUES (?)", [tokens_of(words)])
        phrase = Term((" ".join(tokens),), prefix)
        assert database.execute("SELECT 1 FROM words(?)", [phrase.expression()]).fetchall() == [(1,)]
