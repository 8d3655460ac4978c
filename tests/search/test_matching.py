import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from notestore.operations.search import search
from notestore.operations.workspaces import create_workspace
from notestore.operations.writing import write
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
        yield lambda q: {item.path: item.snippet for item in search(access, q=q).items}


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
        ("§*", ""),
        ("*", ""),
        ('""', ""),
        ("", ""),
    ],
)
def test_a_query_finds_exactly_the_notes_that_hold_its_words(found, q, paths):
    assert set(found(q)) == set(paths.split())


@settings(max_examples=200)
@given(st.text(max_size=12) | st.text('"*^:()-+{}\\,. aé北', max_size=12))
def test_no_input_is_a_syntax_error(found, q):
    assert set(found(q)) <= set(NOTES)


def test_a_snippet_is_the_text_as_it_was_written(found):
    assert found("cafe") == {"french": "Un Café crème à Łódź, Straße"}
    assert found("omega") == {"zero": "alpha omega"}
