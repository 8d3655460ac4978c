from tests.support import git, ok


def test_the_server_closes_no_descriptor_twice(needs, serve, key, tmp_path):
    """The second time, the number might be that of a pack which another thread is writing."""
    needs("strace", "strace", "true")
    failures = tmp_path / "failures"
    server = serve(under=["strace", "-f", "-qq", "-Z", "--seccomp-bpf", "-e", "trace=close", "-o", failures])
    api, clone = server.api(key), tmp_path / "clone"
    api.write("a", "text")
    ok(api.put("/files/a.bin", content=bytes(2_000_000), reason="test"))
    assert len(api.get("/files/a.bin").content) == 2_000_000
    assert api.get("/export", format="bundle").is_success
    git(tmp_path, "clone", f"{server.url.replace('//', f'//git:{key}@')}/git/default.git", clone)
    git(clone, "rm", "a.md")
    git(clone, "commit", "-m", "remove a note")
    git(clone, "push")
    server.stop()
    assert [line for line in failures.read_text().splitlines() if "EBADF" in line] == []
