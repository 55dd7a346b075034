"""Where a model is."""

from pathlib import Path


def locate_model(model: str, project_root: Path) -> str:
    """A model may be a folder, given from the project's root."""
    folder = project_root / Path(model).expanduser()
    return str(folder) if (folder / "config.json").is_file() else model
