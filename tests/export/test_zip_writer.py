import subprocess
import tracemalloc
import zipfile

from notestore.export.zip_writer import ZipWriter


def write_zip(folder, members):
    with (folder / "directory").open("w+b") as directory, (folder / "a.zip").open("wb") as output:
        writer = ZipWriter(directory)
        for name, at, content in members:
            output.writelines(writer.add(name, at, len(content), iter([content])))
        output.writelines(writer.finish())
    return folder / "a.zip"


def numbered(count):
    return ((f"{number}.md", 0, b"%d" % number) for number in range(count))


def test_a_zip_holds_more_than_65535_files(tmp_path):
    made = write_zip(tmp_path, numbered(66_000))
    with zipfile.ZipFile(made) as archive:
        assert (len(archive.namelist()), archive.read("65999.md")) == (66_000, b"65999")
    assert subprocess.check_output(["unzip", "-p", made, "65999.md"]) == b"65999"


def test_memory_does_not_grow_with_the_number_of_files(tmp_path):
    tracemalloc.start()
    try:
        write_zip(tmp_path, numbered(20_000))
        assert tracemalloc.get_traced_memory()[1] < 1 << 20
    finally:
        tracemalloc.stop()


def test_a_time_that_a_zip_cannot_hold_becomes_the_nearest_that_it_can(tmp_path):
    with zipfile.ZipFile(write_zip(tmp_path, [("early", 0, b""), ("late", 1 << 45, b"")])) as archive:
        assert [member.date_time[0] for member in archive.infolist()] == [1980, 2038]
