"""Files from a harness's own git repository."""

from _core.adapters.kit.checkpoints import Checkpoint, Checkpoints
from _core.containers.git import ObjectStore
from _core.containers.reader import Reader
from _core.model.evidence import Cite
from opencode_store import git_object, git_tree


def test_a_series_of_commits_gives_each_changed_file_before_and_after(tmp_path):
    states = [{"a": b"one", "same": b"x"}, {"a": b"two", "new": b"n", "same": b"x"}, {"a": b"one", "same": b"x"}]
    commits = [git_object(tmp_path, "commit", f"tree {git_tree(tmp_path, state)}\n".encode()) for state in states]
    reader = Reader()
    with ObjectStore([str(tmp_path)], reader.problems) as objects:
        checkpoints = Checkpoints(objects, reader, "/p")
        events = [
            event
            for time, (id, following) in enumerate(zip(commits, [*commits[1:], None], strict=True))
            for event in checkpoints.in_series(Checkpoint(id, time, Cite("log", 1, 0, b"")), following)
        ]
    assert [(event.time, event.text, *event.files[0][:3]) for event in events] == [
        (0, "one", "backup", "/p/a", b"one"),
        (0, "", "absent", "/p/new", None),
        (1, "two", "backup", "/p/a", b"two"),
        (1, "n", "backup", "/p/new", b"n"),
        (2, "", "backup", "/p/a", b"one"),
        (2, "", "absent", "/p/new", None),
    ]
    assert not reader.problems
