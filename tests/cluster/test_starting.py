"""A node that is set up wrongly is refused with the cause, and writes nothing anywhere."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from notestore.errors import NotestoreError
from notestore.settings import Settings
from notestore.store import Store
from tests.cluster.services import free_port, sql


def files(folder):
    return {file: file.stat().st_mtime_ns for file in folder.rglob("*")}


def tables(url):
    return sql(url, "SELECT count(*) FROM pg_tables WHERE schemaname = 'notestore'")[0][0]


def refusal(tmp_path, **fields):
    before = files(tmp_path)
    with pytest.raises(NotestoreError) as raised:
        Store(Settings(**{"data": tmp_path / "new", "objects_url": str(tmp_path / "objects")} | fields))
    assert files(tmp_path) == before
    return f"{raised.value.message} {raised.value.hint}"


@pytest.mark.parametrize(
    ("url", "cause"),
    [
        ("mysql://me:hunter2@127.0.0.1/db", "not a PostgreSQL URL"),
        ("postgresql://me:hunter2%zz@127.0.0.1/db", "not a PostgreSQL URL"),
        ("postgresql://me:hunter2@127.0.0.1:{free}/db", "Connection refused"),
        ("postgresql://notestore:hunter2@127.0.0.1:{port}/missing", '"missing" does not exist'),
    ],
)
def test_a_wrong_url(postgres, tmp_path, url, cause):
    said = refusal(tmp_path, database_url=url.format(free=free_port(), port=postgres.port))
    assert cause in said
    assert "hunter2" not in said


def test_no_place_for_objects(database, tmp_path):
    assert "NOTESTORE_OBJECTS_URL" in refusal(tmp_path, database_url=database, objects_url=None)
    assert tables(database) == 0


def test_objects_of_another_database(store, postgres, tmp_path):
    other = postgres.new_database()
    assert "belongs to another database" in refusal(tmp_path, database_url=other)
    assert tables(other) == 0


def test_a_place_that_is_not_where_the_objects_are(store, database, tmp_path):
    said = refusal(tmp_path, database_url=database, objects_url=str(tmp_path / "elsewhere"))
    assert "does not hold this database's objects" in said


def test_a_place_that_holds_other_files(database, tmp_path):
    (tmp_path / "objects/packs").mkdir(parents=True)
    assert "already holds other files" in refusal(tmp_path, database_url=database)


@pytest.mark.parametrize("control", [True, False])
def test_a_single_machines_store_is_no_cache(database, tmp_path, control):
    with Store(Settings(data=tmp_path / "new")) as single:
        single.create_workspace("notes")
    single.control.connection.close()
    if not control:
        (tmp_path / "new/control.sqlite").unlink()
    assert "single machine's store" in refusal(tmp_path, database_url=database)
    assert tables(database) == 0


def test_a_cache_is_no_store_and_no_other_clusters_cache(store, postgres, tmp_path):
    assert "cache of a cluster's node" in refusal(tmp_path, data=store.data)
    other = {"database_url": postgres.new_database(), "objects_url": str(tmp_path / "other")}
    assert "cache of another cluster" in refusal(tmp_path, data=store.data, **other)


def test_a_database_of_a_newer_notestore(store, database, tmp_path):
    sql(database, "INSERT INTO migrations VALUES ('control', 999)")
    assert "newer notestore" in refusal(tmp_path, database_url=database)


def test_nodes_that_start_at_once_migrate_once(another, database):
    with ThreadPoolExecutor(6) as pool:
        stores = list(pool.map(another, "abcdef"))
    stores[0].create_workspace("notes")
    assert [record.name for record in stores[-1].workspaces.all()] == ["notes"]
    assert sql(database, "SELECT count(*) FROM migrations GROUP BY part, number HAVING count(*) > 1") == []
