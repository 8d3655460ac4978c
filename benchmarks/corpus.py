"""A real history: importing it, going back in it, and rewriting it beside live writes.

python -m benchmarks.corpus REPOSITORY_OR_BUNDLE [--secret TEXT] [--at DATE]
"""

import argparse
import resource
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from notestore.jobs.maintenance import maintain
from notestore.operations.reading import read
from notestore.operations.rollback.plan import rollback
from notestore.operations.workspaces import set_workspace
from notestore.operations.writing import write
from notestore.rewrite.redaction import redact
from notestore.settings import Settings
from notestore.store import Access, Store
from notestore.verify.data_folder import verify


def beside_writes(access: Access, name: str, work: Callable[[], str]) -> None:
    stop = threading.Event()

    def keep_writing() -> list[float]:
        waits = []
        while not stop.wait(0.01):
            started = time.perf_counter()
            write(access, path=f"live/{name}/{len(waits)}", content=str(len(waits)), reason="benchmark")
            waits.append(time.perf_counter() - started)
        return waits

    with ThreadPoolExecutor(1) as pool:
        writer, started = pool.submit(keep_writing), time.perf_counter()
        try:
            said = work()
        finally:
            stop.set()
        seconds, waits = time.perf_counter() - started, writer.result()
    kept = sum(
        read(access, path=f"live/{name}/{number}").content == str(number) for number in range(len(waits))
    )
    print(
        f"{name}: {seconds:.1f} s, {said}; {kept} of {len(waits)} writes kept, the slowest {max(waits):.2f} s"
    )
    print(f"  verify found {len(verify(access.store))} problems")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source")
    parser.add_argument("--secret", default="concise write-ups", help="the text to redact")
    parser.add_argument("--at", default="2018-01-01", help="the date to roll back to")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as data:
        started = time.perf_counter()
        command = [sys.executable, "-m", "notestore_api.cli", "import", arguments.source, "--data", data]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / (
            1e6 if sys.platform == "darwin" else 1e3
        )
        print(f"import: {time.perf_counter() - started:.1f} s, {peak:.0f} MB in its largest process")
        with Store(Settings(data=Path(data))) as store:
            access = store.access("default")
            selector = {"at": arguments.at}
            for name in ("rollback", "undoing it"):
                started = time.perf_counter()
                done = rollback(access, **selector, force=True, reason="benchmark")
                print(f"{name}: {time.perf_counter() - started:.2f} s, {len(done.plan.notes):,} notes")
                selector = {"change_id": done.change_id}

            def redaction() -> str:
                notes = redact(access, text=arguments.secret, reason="benchmark").notes
                return f"{sum(len(note.revisions) for note in notes):,} revisions changed"

            def thinning() -> str:
                set_workspace(store, workspace="default", plan="free")
                done = maintain(store, store.workspaces.named("default"), trust_clock=True)
                return done.error or f"{done.removed:,} revisions removed"

            beside_writes(access, "redaction", redaction)
            beside_writes(access, "thinning", thinning)


if __name__ == "__main__":
    main()
