"""The audit's leak check, applied to what a model is about to learn or be scored on, and to its history."""

from collections.abc import Sequence
from contextlib import suppress

from vqla_data.audit.leakage import Roles, describe_leaks, find_leaks, splits_of, videos_by_role
from vqla_data.errors import VqlaError, first_few
from vqla_data.store.dataset import Dataset
from vqla_data.store.workspace import Workspace
from vqla_train.core.stage import Samples
from vqla_train.runs.history import History


def _own(history: History, name: str, workspace: Workspace) -> tuple[str, Roles] | None:
    """A stage's dataset by its present name, and those of its videos that the model met in their present role."""
    for present in workspace.names_now(name):
        with suppress(VqlaError):
            roles = videos_by_role(splits_of(Dataset(present, workspace)))
            seen = {"train": history.trained, "val": history.trained, "test": history.tested}
            videos = [video for found in roles.values() for video in found]
            if any(history.trained.resembles(video) or history.tested.resembles(video) for video in videos):
                return present, {role: list(filter(seen[role].resembles, found)) for role, found in roles.items()}
    return None


def own_dataset(history: History, name: str, workspace: Workspace) -> str | None:
    """The present name of the dataset that the model learned as `name`; None if the workspace lacks it.

    It is known by its videos: it may have been renamed or built from a new place, and other data may have its name.
    """
    found = _own(history, name, workspace)
    return found and found[0]


def _refuse_known(history: History, roles: Roles) -> None:
    sides = (
        (roles["train"] + roles["val"], history.tested, "trains", "tested"),
        (roles["test"], history.trained, "tests", "trained"),
    )
    for videos, seen, does, did in sides:
        if shared := list(filter(seen.holds, videos)):
            names = first_few(video.name for video in shared if video.dataset == shared[0].dataset)
            raise VqlaError(
                f"'{shared[0].dataset}' {does} on {names}, which the run {did} on, perhaps under another name; build "
                "it with other videos in --train and --test."
            )


def refuse_leaks(history: History, parts: Sequence[Samples], workspace: Workspace) -> None:
    """Refuse samples whose test videos are trained on, here or in the history, and then add them to the history.

    The history's digests find exact copies. Where the workspace has the model's own datasets, their pictures also
    find copies that were encoded again.
    """
    roles = videos_by_role((part.dataset, part.split, {video for video, _ in part.frames}) for part in parts)
    _refuse_known(history, roles)
    learning = any(part.split != "test" for part in parts)
    for name in dict.fromkeys(stage.dataset for stage in history.stages):
        if own := _own(history, name, workspace):
            for role, videos in own[1].items():
                roles[role] += videos if learning or role != "test" else ()
    for used in ("train", "val"):
        if findings := list(describe_leaks(find_leaks(roles["test"], roles[used]), "test", used)):
            messages = first_few(dict.fromkeys(finding.message for finding in findings), 3)
            raise VqlaError(f"Test videos are trained on: {messages}. {findings[0].remedy}")
    history.trained = history.trained.with_videos(roles["train"] + roles["val"])
    history.tested = history.tested.with_videos(roles["test"])
