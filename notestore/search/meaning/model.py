"""The embedding model, run on this machine. Import this only when a model is set: its libraries are large."""

import hashlib
import json
import re
import threading
from contextlib import suppress
from functools import cache
from pathlib import Path

import numpy as np
import onnxruntime
from huggingface_hub import hf_hub_download
from huggingface_hub.errors import EntryNotFoundError
from numpy.typing import NDArray
from tokenizers import Tokenizer, Truncation

from notestore.search.words import is_unspaced

_NETWORKS = ("onnx/model_quantized.onnx", "onnx/model.onnx", "model_quantized.onnx", "model.onnx")
_POOLING = "1_Pooling/config.json"
_MOST_TOKENS = 256
_LOADING = threading.Lock()


class EmbeddingModel:
    def __init__(self, network: Path, tokenizer: Path, pooling: Path | None) -> None:
        self._tokenizer = Tokenizer.from_file(tokenizer).compile()
        options = onnxruntime.SessionOptions()
        # Embedding runs beside requests, and leaves them the other cores.
        options.intra_op_num_threads = 1
        self._session = onnxruntime.InferenceSession(str(network), options, ["CPUExecutionProvider"])
        self._inputs = [each.name for each in self._session.get_inputs()]
        self._first_token = bool(pooling and json.loads(pooling.read_bytes()).get("pooling_mode_cls_token"))
        with network.open("rb") as file:
            self.identity = hashlib.file_digest(file, "sha256").hexdigest()
        self.dimensions = len(self.embed("A trial."))

    def embed(self, text: str) -> NDArray[np.float32]:
        """A unit vector. One text at a time: in a quantised model, the others of a batch would change it."""
        encoding = self._tokenizer.encode(text, padding=None, truncation=Truncation(_MOST_TOKENS))
        ids = np.array([encoding.ids], dtype=np.int64)
        given = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        tokens = self._session.run(None, {name: given[name] for name in self._inputs})[0][0]
        vector = tokens if tokens.ndim == 1 else tokens[0] if self._first_token else tokens.mean(axis=0)
        return np.asarray(vector / np.linalg.norm(vector), dtype=np.float32)

    def stored(self, text: str) -> bytes:
        """The vector with one byte for each dimension."""
        vector = self.embed(text)
        return bytes(np.rint(vector * (127 / np.abs(vector).max())).astype(np.int8).tobytes())

    def familiarity(self, text: str) -> float:
        """The share of a text's letters that the model reads as whole words or in long pieces.

        A model spells out a language that it was not trained on, and its vectors then say little.
        """
        words = re.findall(r"\w+", text.lower())
        tokens = self._tokenizer.tokenize(text, add_special_tokens=False, padding=None, truncation=None)
        pieces = [token.lstrip("#▁Ġ").lower() for token in tokens]
        known = sum(
            len(piece)
            for piece in pieces
            if piece.isalnum() and (piece in words or len(piece) > (1 if is_unspaced(piece) else 3))
        )
        return min(1.0, known / max(1, sum(map(len, words))))


def load(name: str) -> EmbeddingModel:
    """From a folder, or from the hub unless it has been downloaded before. Once for each process."""
    with _LOADING:
        return _load(name)


@cache
def _load(name: str) -> EmbeddingModel:
    folder = Path(name).expanduser()
    if not folder.is_dir() and name.startswith(("/", ".", "~")):
        raise FileNotFoundError("there is no such folder")

    def find(files: tuple[str, ...], *, download: bool) -> Path | None:
        for file in files:
            if folder.is_dir():
                if (folder / file).is_file():
                    return folder / file
                continue
            with suppress(EntryNotFoundError):
                return Path(hf_hub_download(name, file, local_files_only=not download))
        return None

    for download in (False, True):
        network = find(_NETWORKS, download=download)
        if network and (tokenizer := find(("tokenizer.json",), download=download)):
            return EmbeddingModel(network, tokenizer, find((_POOLING,), download=download))
    unreachable = "" if folder.is_dir() else ", or the hub cannot be reached"
    raise FileNotFoundError(f"it lacks onnx/model.onnx or tokenizer.json{unreachable}")
