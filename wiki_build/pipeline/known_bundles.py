"""Where the wiki's bundles lie, and what each was last made from."""

from contextlib import suppress

import msgspec
from msgspec import Struct

from wiki_build.files import make_state_folder, replacing
from wiki_build.project import Project


class KnownBundle(Struct):
    title: str
    # A hash of its manifest, which tells when another program has written there since.
    manifest: str
    generation: int = 0
    # If `wiki export` did not write it: the folders of its sources. It is given no others.
    folders: tuple[str, ...] | None = None


class KnownBundles(Struct):
    # From the project, or absolute if outside it.
    by_path: dict[str, KnownBundle] = {}
    # The version of the code that last searched the project for others.
    searched_by: str = ""
    # The folders of the sites that were exported, named as the bundles are.
    sites: set[str] = set()

    @classmethod
    def load(cls, project: Project) -> "KnownBundles":
        try:
            return msgspec.json.decode(project.bundles_file.read_bytes(), type=cls)
        except (OSError, msgspec.DecodeError):
            return cls()

    def save(self, project: Project) -> None:
        if self == self.load(project):
            return
        # A project that cannot be written to can still be exported.
        with suppress(OSError):
            make_state_folder(project.state)
            with replacing(project.bundles_file) as stream:
                stream.write(msgspec.json.encode(self))

    def inside(self, project: Project) -> dict[str, KnownBundle]:
        return {p: each for p, each in self.by_path.items() if is_inside(project, p)}


def is_inside(project: Project, path: str) -> bool:
    return (project.root / path).resolve().is_relative_to(project.root)


def has_bundle_behind(project: Project, generation: int) -> bool:
    bundles = KnownBundles.load(project).inside(project).values()
    return any(bundle.generation != generation for bundle in bundles)
