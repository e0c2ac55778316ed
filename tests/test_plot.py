import matplotlib
import numpy as np
import pytest
from matplotlib import pyplot

import shallownet as sn
from tests.support import curved_rows

matplotlib.use("agg")


@pytest.fixture(autouse=True)
def drawn_and_closed():
    yield
    pyplot.gcf().canvas.draw()
    pyplot.close("all")


def test_history_shows_losses_and_scores():
    X = curved_rows(200)
    model = sn.Autoencoder(3, epochs=3).fit(X, validation=X)
    losses, scores = sn.plot.history({"_a $x^$": model}).figure.axes
    assert losses.get_legend().get_texts()[0].get_text() == "_a $x^$"
    for axes, key in ((losses, "loss"), (scores, "validation_score")):
        assert axes.lines[0].get_ydata().tolist() == [record[key] for record in model.history_]


def test_a_map_keeps_distances_and_shows_keys_as_they_are():
    vectors = sn.Vectors(["$a^$", 7, "c", "near c", "on c"], np.eye(3)[[0, 1, 2, 2, 2]])
    ax = sn.plot.vectors(vectors)
    points = ax.collections[0].get_offsets()
    assert np.linalg.norm(points[0] - points[1]) == pytest.approx(2**0.5)
    assert [text.get_text() for text in ax.texts] == ["$a^$", "7", "c", "near c"]
    assert len(sn.plot.vectors(vectors, groups={7: "x", "c": "y"}).collections) == 2
    assert len(sn.plot.vectors(sn.Vectors(["alone"], [[1]])).texts) == 1


def test_components_are_laid_out_as_images():
    image = sn.plot.components([[1, 2, 3, 4], [0, 0, -2, 1]]).images[0].get_array()
    np.testing.assert_equal(image.filled(9), [[0.25, 0.5, 9, 0, 0], [0.75, 1, 9, -1, 0.5]])
    X = curved_rows(100)
    for model in (sn.PCA(1), sn.KMeans(1), sn.Autoencoder(1, epochs=1), sn.LinearRegression()):
        assert sn.plot.components(model.fit(X, X[:, 0]), (5, 8)).images[0].get_size() == (5, 8)
    with pytest.raises(ValueError, match="40 pixels"):
        sn.plot.components(X)


def test_losses_follow_their_formulas():
    margins, hinge = sn.plot.losses().lines[2].get_data()
    np.testing.assert_allclose(hinge, np.maximum(1 - margins, 0), atol=1e-6)
