import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from notestore.errors import InvalidRequest, NotestoreError
from tests.imports.hosts import guarded_host, self_signed, silent_host, wait_for_hang_up
from tests.support import COMMAND, git


def test_a_password_in_the_url_is_used_and_kept_nowhere(command, api, upstream, repository, tmp_path):
    upstream.commit({"a.md": "a"})
    (tmp_path / "config").write_text(f"[credential]\nhelper = store --file={tmp_path}/stored\n")
    with guarded_host(upstream, "login", "s3cret/@") as host:
        url = f"http://login:s3cret%2F%40@{host}/.git"
        done = command("import", url, env={"GIT_CONFIG_GLOBAL": str(tmp_path / "config")})
    assert api.text("a") == "a"
    assert f"from http://{host}/.git." in done.stdout
    assert "s3cret" not in done.stdout + done.stderr + git(repository, "log")
    assert [file for file in tmp_path.rglob("*") if file.is_file() and b"s3cret" in file.read_bytes()] == []


def test_a_token_alone_is_sent_as_the_user(bring, upstream):
    upstream.commit({"a.md": "a"})
    with guarded_host(upstream, "s3cret", "") as host:
        report = bring(f"http://s3cret@{host}/.git")
    assert (report.source, report.notes) == (f"http://{host}/.git", 1)


def test_https_brings_the_history_from_a_host_that_the_user_trusts(command, api, upstream, tmp_path):
    upstream.commit({"a.md": "one"}, author="Ada")
    upstream.commit({"a.md": "two"}, author="Grace")
    with guarded_host(upstream, "login", "s3cret", self_signed(tmp_path / "host.pem")) as host:
        trust = {"GIT_SSL_CAINFO": str(tmp_path / "host.pem")}
        report = command.json("import", f"https://login:s3cret@{host}/.git", env=trust)
    assert (report["source"], api.text("a")) == (f"https://{host}/.git", "two")
    assert [row["label"] for row in api.history("a")["revisions"]] == ["Grace", "Ada"]


@pytest.mark.parametrize(("address", "trusted"), [("127.0.0.1", "other.pem"), ("127.0.0.2", "host.pem")])
def test_a_certificate_that_is_unknown_or_anothers_is_named(
    command, api, upstream, tmp_path, address, trusted
):
    upstream.commit({"a.md": "a"})
    self_signed(tmp_path / "other.pem")
    with guarded_host(upstream, "login", "s3cret", self_signed(tmp_path / "host.pem", address)) as host:
        trust = {"GIT_SSL_CAINFO": str(tmp_path / trusted)}
        said = command("import", f"https://login:s3cret@{host}/.git", env=trust, status=1).stderr
    assert "certificate" in said
    assert "s3cret" not in said
    assert api.paths() == []


@pytest.mark.parametrize(
    "url",
    [
        "http://login:s3cret@{}/.git",
        "http://s3cret@{}/.git",
        "http://{}/.git?token=s3cret",
        "http://login:s3cret/x@{}/.git",
        "htp://login:s3cret@{}/.git",
        "login:s3cret@{}/.git",
        "ssh://login:s3cret@{}/.git",
    ],
)
def test_a_refusal_never_repeats_a_credential(bring, upstream, url):
    with guarded_host(upstream, "login", "other") as host, pytest.raises(NotestoreError) as refusal:
        bring(url.format(host))
    assert "s3cret" not in refusal.value.message + refusal.value.hint


@pytest.mark.parametrize("url", ["--upload-pack=true", "ext::true", "ssh://-V/x", "-V:x", "fd::0"])
def test_what_git_would_take_for_an_option_or_a_command_is_not_a_url(bring, url):
    with pytest.raises(NotestoreError, match=r"not a git URL|malformed"):
        bring(url)


@pytest.mark.settings(fetch_seconds=0.3)
def test_a_host_that_never_answers_is_given_up_on(bring):
    with silent_host() as (_, url), pytest.raises(InvalidRequest, match=r"no answer for 0\.3 seconds"):
        bring(url)


def test_a_fetch_does_not_outlive_a_killed_import(command):
    with (
        silent_host() as (listener, url),
        subprocess.Popen([*COMMAND, "import", url], env=command.env) as process,
        listener.accept()[0] as connection,
    ):
        process.kill()
        wait_for_hang_up(connection)


def test_a_url_with_a_query_never_reaches_git(bring):
    with silent_host() as (listener, url):
        with pytest.raises(InvalidRequest, match="list of processes"):
            bring(f"{url}?token=s3cret")
        listener.setblocking(False)
        with pytest.raises(BlockingIOError):
            listener.accept()


def test_a_password_is_on_no_command_line(bring):
    with silent_host() as (listener, url), ThreadPoolExecutor(1) as pool:
        importing = pool.submit(bring, url.replace("//", "//login:s3cret-in-url@"))
        with listener.accept()[0]:
            listed = subprocess.check_output(["ps", "-A", "-ww", "-o", "args"], text=True, errors="replace")
        listener.close()
        assert isinstance(importing.exception(), InvalidRequest)
    assert url in listed
    assert "s3cret-in-url" not in listed
