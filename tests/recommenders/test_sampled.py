import numpy as np
import pytest

import shallownet as sn
from tests.support import taste_table


def test_observed_labels_give_calibrated_chances():
    rng = np.random.default_rng(0)
    users, items = np.indices((200, 150)).reshape(2, -1)
    chances = np.where(users % 2 == items % 2, 0.8, 0.1)
    data = sn.Interactions(users, items, rng.random(len(users)) < chances)
    model = sn.LogisticMF(2, negatives=0, l2=0.002, random_state=0).fit(data)
    assert np.abs(model.predict_proba(data) - chances).mean() < 0.06


@pytest.mark.parametrize("cls", [sn.BPR, sn.LogisticMF, sn.SoftmaxMF])
def test_a_higher_count_is_a_stronger_interest(cls):
    user, item, _ = taste_table().values()
    model = cls(8, random_state=0).fit(sn.Interactions(user, item))
    liked, tried = list(range(0, 40, 4)), list(range(1, 40, 4))
    for much, little in ((liked, tried), (tried, liked)):
        top = model.recommend(history=dict.fromkeys(much, 50) | dict.fromkeys(little, 1))
        assert (top.items % 4 == much[0]).all()


def test_sparser_rows_get_more_epochs():
    thin, thick = (sn.Interactions(*taste_table(n).values()) for n in (3000, 30_000))
    assert len(sn.BPR(2).fit(thin).history_) > 3 * len(sn.BPR(2).fit(thick).history_)


@pytest.mark.parametrize("cls", [sn.BPR, sn.LogisticMF, sn.SoftmaxMF])
def test_a_plain_history_counts_beside_large_values(cls):
    table = taste_table()
    data = sn.Interactions(table["user"], table["item"], 1000 * table["value"])
    model = cls(8, epochs=30, random_state=0, n_threads=1).fit(data)
    for taste in range(4):
        assert (model.recommend(history=[taste, taste + 4], n=5).items % 4 == taste).all()
