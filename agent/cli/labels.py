"""What `teach` calls each picture. Pictures from different folders never join by their file names."""

import os
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from ...drivers.sources import inner_folders, list_files
from ..api import Agent
from ..learning.teaching import clean_label
from .terminal import Skipped, note


class Labels:
    def __init__(self, sources: Sequence[Path], label: str | None, skipped: Skipped) -> None:
        self.files: list[Path] = []
        self._chosen: dict[Path, str] = {}  # by the user: with --label, or as the name of an inner folder
        for source in sources:
            for folder in (inner := inner_folders(source)) or [source]:
                self.files += (files := list_files([folder], skipped, skipped.left_out))
                if label is not None or inner:
                    self._chosen |= dict.fromkeys(files, folder.name if label is None else label)
        homes = {(_folder_of(path), path.stem) for path in self.files if path not in self._chosen}
        self._namesakes, self._sizes = Counter(stem for _, stem in homes), Counter(folder for folder, _ in homes)

    def usual(self, path: Path) -> str:
        return self._chosen.get(path, path.stem)

    def final(self, path: Path, agent: Agent) -> str:
        """The stem, unless another folder has it too: then it is led by the names of as many folders as it takes."""
        if path in self._chosen:
            return clean_label(self._chosen[path])
        folder = _folder_of(path)
        labels = ["/".join([*folder.parts[start:], path.stem]) for start in range(len(folder.parts), 0, -1)]
        if self._namesakes[path.stem] > 1:  # a folder that gives one picture is that object's own
            labels[0:1] = [folder.name] * (self._sizes[folder] == 1 and bool(folder.name))
        label = next((one for one in map(clean_label, labels) if not _is_anothers(one, path, agent)), None)
        label = label or clean_label(str(folder / path.stem))
        if label != clean_label(path.stem):
            note(f"Note: {path} is called {label!r}, since a picture in another folder has its name; see --label")
        return label


def _folder_of(path: Path) -> Path:
    return Path(os.path.realpath(path.parent))


def _is_anothers(label: str, path: Path, agent: Agent) -> bool:
    """Whether that object was taught from files of this name, or from folders of it, and only in other places."""
    if not agent.learner.knowledge.labelled(label):
        return False
    files = [Path(view.source) for view in agent.views(label) if view.source and view.origin == "taught"]
    folders = {_folder_of(file) for file in files if path.stem == file.stem or label == file.parent.name != path.stem}
    return bool(folders) and _folder_of(path) not in folders
