import numpy as np
import pytest

import shallownet as sn

TOP = sn.Recommendations(
    np.array(["a", "b", "c"], object),
    np.array([2, 0, 1], np.int32),
    np.array([7, 8, 7]),
    np.array([3, 2, 1], np.float32),
    2,
)


def test_rows():
    assert list(TOP) == [("a", 7, 3, 1), ("a", 8, 2, 2), ("c", 7, 1, 1)]
    assert (list(TOP["b"]), list(TOP["c"])) == ([], [("c", 7, 1, 1)])
    assert "3 items for 3 users" in repr(TOP)
    with pytest.raises(KeyError, match="user 0"):
        TOP[0]


@pytest.mark.parametrize("library", ["pandas", "polars", "pyarrow"])
def test_to_frame(library):
    frame = TOP.to_frame(library)
    assert type(frame).__module__.startswith(library)
    data = sn.Interactions.from_frame(frame, value="rank")
    assert (data.users.tolist(), data.items.tolist()) == (["a", "a", "c"], [7, 8, 7])
    assert data.values.tolist() == [1, 2, 1]
