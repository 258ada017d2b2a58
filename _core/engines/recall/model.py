"""The embedding model, from the `recall` extra. Loading it uses the network only if asked to."""

from __future__ import annotations

import importlib
import os
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

from ...base.errors import install_hint
from ...base.text import brief

DEFAULT_MODEL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"

Matrix = Any
"""A NumPy array with one unit vector in each row. NumPy comes with the extra, so its types may be absent."""


class Unavailable(Exception):
    """Why there are no embeddings, and how to get them."""


def model_name(given: str) -> str:
    """A folder by its full path, so that it is found again from anywhere."""
    folder = os.path.expanduser(given)
    return os.path.abspath(folder) if os.path.isdir(folder) else given


class Model:
    """The library picks a GPU where there is one, and applies the model's own query and document prompts."""

    def __init__(self, name: str, *, download: bool = False) -> None:
        self.name = name
        library = _library(download)
        try:
            self._model = library.SentenceTransformer(name, local_files_only=not download, trust_remote_code=False)
        except Exception as error:
            cause = brief(str(error), 200) or type(error).__name__
            if download or os.path.isdir(name):
                raise Unavailable(f"the model {name} could not be loaded ({cause}); check --model") from error
            raise Unavailable(
                f"the model {name} is not on this machine; history_index.py build --download-model fetches it"
            ) from error

    def documents(self, texts: Sequence[str]) -> Matrix:
        return self._model.encode_document(list(texts), normalize_embeddings=True, show_progress_bar=False)

    def query(self, text: str) -> Matrix:
        return self._model.encode_query([text], normalize_embeddings=True, show_progress_bar=False)


@lru_cache(maxsize=1)
def local_model(name: str) -> Model:
    """Loading takes seconds, so a process that answers many queries does it once."""
    return Model(name)


def _library(download: bool) -> Any:
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
    if not download:
        os.environ.update(HF_HUB_OFFLINE="1", HF_HUB_DISABLE_PROGRESS_BARS="1")
    try:
        return importlib.import_module("sentence_transformers")
    except Exception as error:
        if isinstance(error, ModuleNotFoundError) and error.name == "sentence_transformers":
            raise Unavailable(install_hint("sentence-transformers")) from error
        raise Unavailable(f"sentence-transformers fails to load ({brief(str(error), 200)}); reinstall it") from error


def no_vectors() -> str:
    """Why an index has no vectors, without the seconds that it takes to import the library."""
    from importlib.util import find_spec

    fetch = "history_index.py build --download-model adds vectors"
    return fetch if find_spec("sentence_transformers") else f"{install_hint('sentence-transformers')}; then {fetch}"
