"""The optional groups of libraries, and what to say when one is missing."""

import shlex
import sys
from importlib.util import find_spec

# As in pyproject.toml: each requirement, by the module that it brings.
EXTRAS = {
    "ocr": {"onnxruntime": "onnxruntime>=1.20", "rapidocr": "rapidocr>=3.10"},
    "codex": {"zstandard": "zstandard>=0.25"},
    "cluster": {
        "celery": "celery>=5.7",
        "kombu": "kombu>=5.7",
        "amqp": "amqp>=5.4",
        "dagster_postgres": "dagster-postgres==0.29.27",
    },
}


def is_installed(extra: str) -> bool:
    # Once it is imported, kombu has no spec.
    return all(sys.modules.get(module) or find_spec(module) for module in EXTRAS[extra])


def needs(extra: str) -> str:
    """Follows the name of what cannot be done without it."""
    # The libraries by name, since the wheel or the clone that this came from may be gone.
    words = [sys.executable, "-m", "pip", "install"]
    if not find_spec("pip"):
        words = ["uv", "pip", "install", "--python", sys.executable]
    command = " ".join(map(_quoted, [*words, *EXTRAS[extra].values()]))
    return f"needs wiki-build's extra `{extra}`, which is not installed. Run: {command}"


def _quoted(word: str) -> str:
    if sys.platform == "win32":
        return f'"{word}"' if set(word) & set(" <>,&") else word
    return shlex.quote(word)
