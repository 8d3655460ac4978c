"""Runs a job once for each file that it puts in place or removes, and kills it just before that one.

`python -m tests.backup.killing JOB TEMPLATE` works on copies of TEMPLATE named 1, 2, ... beside it. The last
is of the run that finished. Forking spares each run the start of an interpreter.
"""

import itertools
import os
import shutil
import signal
import sys
from pathlib import Path

from notestore.backup.recovery import recover
from notestore.backup.saving import back_up
from notestore.settings import Settings
from notestore.storage.blobs import open_destination
from notestore.store import Store


def run(job, case, fatal):
    steps = itertools.count(1)

    def watch(event, arguments):
        if event in ("os.rename", "os.remove"):
            paths = [path for path in map(str, arguments[:2]) if path.startswith(str(case))]
            if any("/scratch/" not in path for path in paths) and next(steps) == fatal:
                os.kill(os.getpid(), signal.SIGKILL)

    sys.addaudithook(watch)
    destination = open_destination(str(case / "backup"))
    if job == "recover":
        recover(destination, Settings(data=case / "fresh"))
    elif job == "recover-one":
        recover(destination, Settings(data=case / "fresh"), workspace="default")
    else:
        with Store(Settings(data=case / "data")) as store:
            back_up(store, destination, pruning=True)


def main(job, template):
    for fatal in itertools.count(1):
        case = shutil.copytree(template, template.with_name(str(fatal)))
        if not (child := os.fork()):
            run(job, case, fatal)
            os._exit(0)
        if (status := os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])) != -signal.SIGKILL:
            sys.exit(status)


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))
