"""Which types of question a dataset asks: `--questions`."""

from collections.abc import Sequence

from vqla_data.errors import UsageError, nearest
from vqla_data.questions.names import fold
from vqla_data.questions.types import ALL, FREE, STANDARD, TYPES
from vqla_data.schema import Scene, Wordings


class TypeChoice:
    """The types to ask, among the registered ones and the tags and imported types of the scenes met so far."""

    def __init__(self, given: Sequence[str], default: Sequence[str], wordings: Wordings) -> None:
        """`given` is --questions, and `default` the reader's own. Giving a type a wording is asking for it."""
        self.given = given
        worded = [name for name in wordings if name not in STANDARD]
        self._standard = not (given or default or worded)
        self._wanted = set(map(fold, given or (*(default or STANDARD), *worded)))
        self._keeps_imports = not given
        self._known = dict.fromkeys((*TYPES, FREE, *wordings))
        self._unsupported = set(TYPES)
        self._chosen = self._choose()

    def _choose(self) -> list[str]:
        wanted = (name for name in self._known if ALL in self._wanted or fold(name) in self._wanted)
        return [name for name in wanted if name not in self._unsupported]

    def apply(self, scene: Scene) -> None:
        """Set the scene's `question_types`."""
        if self._standard:
            scene.question_types = None
            return
        imported = [question.type for question in scene.questions if question.type]
        new = [name for name in (*scene.tags, *imported) if name not in self._known]
        supported = [name for name in self._unsupported if name in imported or TYPES[name].is_supported_by(scene)]
        if new or supported:
            self._known |= dict.fromkeys(new)
            self._unsupported.difference_update(supported)
            self._chosen = self._choose()
        scene.question_types = list(dict.fromkeys((*self._chosen, *imported))) if self._keeps_imports else self._chosen

    def __contains__(self, name: str) -> bool:
        return name in self._chosen

    def named(self) -> list[str]:
        """The types that --questions names one by one. Raises `UsageError` for one that no scene has shown."""
        known = {fold(name): name for name in self._known}
        for name in self.given:
            if fold(name) not in (*known, ALL):
                hint = nearest(name, known.values())
                raise UsageError(f"--questions names '{name}', which is no question type and no tag here. {hint}")
        return [known[key] for key in map(fold, self.given) if key != ALL]
