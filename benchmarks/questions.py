"""How well search answers a set of questions.

    python -m benchmarks.questions SET.json.gz... [--language german] [--model NAME] [--data KEEP]

A set is JSON, plain or gzipped: {"notes": {path: text}, "questions": [{"q": text, "relevant": [path]}]}.
Each question goes through the search operation as it is. With --model, the set is run again with meaning.
"""

import argparse
import gzip
import json
import math
import statistics
import tempfile
import time
from pathlib import Path
from typing import Any

from benchmarks.search import filled
from notestore.derived.tables import bring_level
from notestore.errors import TooLarge
from notestore.operations.search import search
from notestore.search.meaning.vectors import embed_batch
from notestore.search.tables import SEARCH
from notestore.settings import Settings
from notestore.store import Access, Store


def read_set(file: Path) -> Any:
    return json.loads(gzip.decompress(file.read_bytes()) if file.suffix == ".gz" else file.read_bytes())


def figures(access: Access, questions: list[dict[str, Any]]) -> str:
    """A question that is refused counts as one with no result."""
    gains, recalls, times, empty = [], [], [], 0
    for question in questions:
        relevant, started = set(question["relevant"]), time.process_time()
        try:
            found = [item.path in relevant for item in search(access, q=question["q"][:1000], limit=10).items]
        except TooLarge:
            found = []
        times.append(1000 * (time.process_time() - started))
        ideal = sum(1 / math.log2(rank + 2) for rank in range(min(10, len(relevant))))
        gains.append(sum(hit / math.log2(rank + 2) for rank, hit in enumerate(found)) / ideal)
        recalls.append(sum(found[:5]) / len(relevant))
        empty += not found
    return (
        f"nDCG@10 {statistics.fmean(gains):.3f}  recall@5 {statistics.fmean(recalls):.3f}"
        f"  no result {empty / len(questions):.1%}  median {statistics.median(times):.1f} ms of CPU"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("sets", type=Path, nargs="+")
    parser.add_argument("--language", default="english", help="the workspace's language")
    parser.add_argument("--model", help="an embedding model's hub name or folder")
    parser.add_argument("--data", type=Path, help="a data folder to keep, so that vectors are computed once")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        for file in options.sets:
            name, content = file.name.partition(".")[0], read_set(file)
            questions = [each for each in content["questions"] if each["relevant"]]
            for model in dict.fromkeys([None, options.model]):
                with Store(Settings(data=options.data or Path(scratch), embedding_model=model)) as store:
                    access = filled(store, name, content["notes"].items(), options.language)
                    bring_level(access, SEARCH)
                    while not embed_batch(access):
                        pass
                    how = "with meaning" if model else "words alone"
                    print(f"{name:12} {how:12}  {figures(access, questions)}", flush=True)


if __name__ == "__main__":
    main()
