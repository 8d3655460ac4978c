"""Sources for tests: folders of files, and real git repositories."""

from tests.support import git


def fill(folder, files):
    """None deletes."""
    folder.mkdir(parents=True, exist_ok=True)
    for name, content in files.items():
        path = folder / name
        if content is None:
            path.unlink()
            if path.parent != folder and not any(path.parent.iterdir()):
                path.parent.rmdir()
        else:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content.encode() if isinstance(content, str) else content)
    return folder


def long_text(word):
    """Long enough for git to know it again after a small edit."""
    return "".join(f"{word} line {number}\n" for number in range(30))


class Upstream:
    def __init__(self, path, *options):
        self.path = fill(path, {})
        self.url = path.as_uri()
        self._commits = 0
        self.git("init", "--quiet", "--initial-branch=main", *options)

    def git(self, *arguments, **options):
        return git(self.path, *arguments, **options)

    def commit(self, files, subject="edit", author="Editor", date=None):
        fill(self.path, files)
        self._commits += 1
        date = date or f"2020-01-01T00:{self._commits // 60:02}:{self._commits % 60:02}Z"
        self.git("add", "--all", "--force")
        self.git(
            *("commit", "--quiet", "--allow-empty", "--allow-empty-message", "--message", subject),
            env={"GIT_AUTHOR_NAME": author, "GIT_COMMITTER_DATE": date},
        )

    def tip(self):
        return self.git("rev-parse", "HEAD").strip()
