"""What every recommender promises."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import shallownet as sn
from tests.cases import RATINGS, RECOMMENDERS
from tests.support import taste_table


@pytest.fixture(params=RECOMMENDERS, ids=lambda case: case.name, scope="module")
def case(request):
    return request.param


@pytest.fixture(scope="module")
def data(case):
    return sn.Interactions(*taste_table(12_000, rated=case.family is RATINGS).values())


@pytest.fixture(scope="module")
def model(case, data):
    return case.make(epochs=25).fit(data)


def unique(data):
    return data[np.unique(data.users << 32 | data.items, return_index=True)[1]]


def lists(top):
    return top.users.tolist(), top.items.tolist()


def test_lists_follow_the_tastes(model):
    top = model.recommend(n=5)
    assert np.mean(top.users % 4 == top.items % 4) > 0.95
    assert np.mean([item % 4 == 1 for item, _ in model.similar_items(1)]) > 0.8
    assert np.mean([user % 4 == 2 for user, _ in model.similar_users(2)]) > 0.8


def test_lists_are_the_best_unseen_scores(isa, model, data):
    users, items = model.serving_factors()
    scores = users @ items.T
    everything = model.recommend(n=3, exclude_seen=False)
    np.testing.assert_allclose(everything.scores, -np.sort(-scores)[:, :3].ravel(), atol=1e-5)
    scores[data.users, data.items] = -np.inf
    top = model.recommend(n=7)
    np.testing.assert_allclose(top.scores, -np.sort(-scores)[:, :7].ravel(), atol=1e-5)
    np.testing.assert_allclose(top.scores, scores[top.users, top.items], atol=1e-5)
    assert top.ranks.tolist() == [*range(1, 8)] * len(users)
    limits = getattr(model, "rating_range_", (-np.inf, np.inf))
    np.testing.assert_allclose(
        model.predict(top.users, top.items), top.scores.clip(*limits), atol=1e-5
    )


def test_one_user_many_or_all(model):
    everyone, some = model.recommend(), model.recommend([9, 3, 9])
    assert some.users.tolist() == [9] * 10 + [3] * 10 + [9] * 10
    for user in (3, np.int16(9)):
        assert lists(model.recommend(user)) == lists(everyone[user]) == lists(some[user])
    assert (
        len(model.recommend([])) == len(model.recommend(1, n=0)) == len(model.predict([], [])) == 0
    )


def test_filters_shorten_a_list_and_never_pad_it(model, data):
    seen = set(data.items[data.users == 0])
    top = model.recommend(0, n=10**12, candidates=[*range(50), 49, 10**6], exclude={1, 2, -5})
    assert sorted(top.items) == sorted(set(range(50)) - seen - {1, 2})
    assert len(model.recommend(0, candidates=[])) == len(model.recommend(0, candidates=seen)) == 0
    assert (
        model.recommend(0, n=1, exclude=model.recommend(0).items[0]).items
        == model.recommend(0).items[1]
    )


def test_unknown_users_are_named_or_get_popular_items(model, data):
    with pytest.raises(KeyError, match=r"2 of the users are unknown: \[777, -1\]"):
        model.recommend([777, 0, -1])
    top = model.recommend([777, 0, -1], n=4, unknown="popular", exclude=[5])
    counts = np.bincount(unique(data).items) * (np.arange(240) != 5)
    assert counts[top[777].items].tolist() == sorted(counts, reverse=True)[:4]
    assert top[-1].items.tolist() == top[777].items.tolist()
    assert lists(top[0]) == lists(model.recommend(0, n=4, exclude=[5]))


def test_a_string_among_integer_ids_is_an_error(case, model):
    for call in (
        lambda: model.recommend("7", unknown="popular"),
        lambda: model.recommend(7, exclude=["7"]),
        lambda: model.recommend(history={"7": 1}),
        lambda: model.predict([7, "7"], [1, 1]),
        lambda: model.predict(7, "7"),
        lambda: model.partial_fit(sn.Interactions(["7"], [1], [1])),
    ):
        with pytest.raises(TypeError, match=r"id '7' is a string, but .* are integers"):
            call()


@pytest.mark.parametrize(
    "ids",
    [["007", "7", "NA", "", " é"], [-(2**63), -1, 2**63 - 1], [2**64 - 1, 0], [7, "7", 2**70]],
)
def test_ids_come_back_as_given(case, ids, tmp_path):
    case.make().fit(sn.Interactions(ids, ids, range(1, len(ids) + 1))).save(tmp_path / "model")
    model = sn.load(tmp_path / "model")
    for user in ids:
        users, items = lists(model.recommend(user))
        assert users == [user] * (len(ids) - 1)
        assert set(items) == set(ids) - {user} == {item for item, _ in model.similar_items(user)}


def test_fold_in_serves_new_users_and_changes_nothing(case, model, data):
    before = [weights.copy() for weights in case.family.weights(model)]
    known = data[data.users < 40]
    history = sn.Interactions([f"new{user:02}" for user in known.users], known.items, known.values)
    top = model.recommend(history=history, n=5)
    users = np.array([int(user[3:]) for user in top.users])
    assert len(top) == 200
    assert np.mean(users % 4 == top.items % 4) > 0.95
    assert not set(zip(users, top.items, strict=True)) & set(
        zip(known.users, known.items, strict=True)
    )
    np.testing.assert_equal(case.family.weights(model), before)

    alone = history[history.users == "new07"]
    assert model.fold_in(alone)["new07"].tolist() == model.fold_in(history)["new07"].tolist()
    assert lists(model.recommend("new07", 5, history=history)) == lists(top["new07"])


def test_a_history_without_known_items_is_an_unknown_user(model):
    assert lists(model.recommend(history={4: 4, 999: 4})) == lists(model.recommend(history={4: 4}))
    for history in ({999: 4}, {}, []):
        with pytest.raises(KeyError, match="no item that the model knows"):
            model.recommend(history=history)
        assert len(model.recommend(history=history, unknown="popular")) == 10


def test_partial_fit_adds_and_forgets_nothing(case, data):
    late = (data.users < 40) | (data.items < 20)
    model = case.make(epochs=25).fit(data[~late])
    early_ids = model.user_ids_
    model.recommend(50)
    top = model.partial_fit(data[late]).recommend(n=5)
    assert model.user_ids_.tolist() == [*early_ids, *range(40)]
    assert len(model.item_vectors_) == 240
    for users in (top.users < 40, top.users >= 40):
        assert np.mean(top.users[users] % 4 == top.items[users] % 4) > 0.9
    assert not data.to_sparse()[top.users, top.items].any()


def test_a_warm_start_does_not_count_the_data_twice(case, data):
    model = case.make(warm_start=True).fit(data)
    seen = model.seen_
    np.testing.assert_equal(model.fit(data).seen_, seen)
    with pytest.raises(ValueError, match="cannot continue a model of dim=5"):
        model.set_params(dim=6).fit(data)


def test_every_form_of_the_data_gives_the_same_model(case, data, tmp_path):
    data = unique(data)
    shuffled = data[np.random.default_rng(0).permutation(len(data))]
    frame = pd.DataFrame(
        {"rating": shuffled.values, "item": shuffled.items, "user": shuffled.users}
    )
    frame.to_csv(tmp_path / "data.csv")
    dense = data.to_sparse().toarray()
    if case.family is RATINGS:
        dense[dense == 0] = np.nan
    expected = case.make().fit(data)
    for form in (shuffled, frame, tmp_path / "data.csv", sparse.csc_array(data.to_sparse()), dense):
        assert case.same_weights(case.make().fit(form), expected)


def test_repeats(case):
    model = case.make().fit(sn.Interactions([0, 0, 1, 0], [0, 1, 1, 0], [2, 0, 1, 3]))
    assert model.seen_[2].tolist() == [3 if case.family is RATINGS else 5, 0, 1]
    assert len(model.recommend(0)) == 0


def test_implicit_values_must_show_interest(case):
    for values, message in (([1, -1], "cannot be negative"), ([0, 0], "every value is 0")):
        data = sn.Interactions([0, 1], [0, 1], values)
        if case.family is RATINGS:
            assert case.make().fit(data).mean_ == 0
        else:
            with pytest.raises(ValueError, match=message):
                case.make().fit(data)


@pytest.mark.parametrize("shape", [(1, 1), (1, 30), (30, 1), (3, 4)])
def test_tiny_and_full_matrices(case, shape):
    matrix = sparse.csr_array(np.arange(1, 1 + np.prod(shape)).reshape(shape))
    model = case.make(dim=200).fit(matrix)
    assert len(model.recommend()) == 0
    assert np.isfinite(model.recommend(exclude_seen=False).scores).all()


def test_huge_counts_and_a_user_with_every_item(case):
    user, item, count = taste_table().values()
    count[::1000] = 10**6
    data = sn.Interactions(np.r_[user, [400] * 240], np.r_[item, :240], np.r_[count, [1] * 240])
    top = case.make(epochs=25).fit(data).recommend(n=5)
    assert np.isfinite(top.scores).all()
    assert len(top[400]) == 0
    if case.family is not RATINGS:
        assert np.mean(top.users % 4 == top.items % 4) > 0.8


def test_empty_rows_of_a_matrix_keep_their_place(case, data):
    matrix = data.to_sparse(range(-1, 400), range(241))
    model = case.make().fit(matrix)
    assert (model.user_factors_.shape, model.item_factors_.shape) == ((401, 5), (241, 5))
    assert not model.user_factors_[0].any()
    assert len(model.recommend(0)) == 10


@pytest.mark.parametrize("metric", ["rmse", "mae", "precision@3", "recall@20", "ndcg@5", "map@5"])
def test_early_stopping_keeps_the_best_score(case, data, metric):
    train, test = data.split_random(random_state=0)
    model = case.make(metric=metric, epochs=12, patience=2).fit(train, validation=test)
    best = max(record["validation_score"] for record in model.history_)
    assert model.evaluate(test, metric) == {metric: abs(best)}
    assert (best < 0) == (metric in ("rmse", "mae"))


def test_implicits_own_evaluation_agrees(case, data):
    from implicit.evaluation import ranking_metrics_at_k

    train, test = data.split_random(random_state=0)
    model = case.make().fit(train)
    matrices = (part.to_sparse(model.user_ids_, model.item_ids_) for part in (train, test))
    theirs = ranking_metrics_at_k(model.to_implicit(), *matrices, K=10, show_progress=False)
    ours = model.evaluate(test, ["ndcg@10", "map@10"])
    assert list(ours.values()) == pytest.approx([theirs["ndcg"], theirs["map"]], rel=1e-3)


@pytest.mark.parametrize("cls", [sn.MatrixFactorization, sn.ALS])
@pytest.mark.parametrize("n_threads", [2, 7])
def test_a_seed_fixes_the_bits_on_several_threads(isa, cls, n_threads):
    data = sn.Interactions(*taste_table(250_000, users=8000, items=3000).values())
    first, *others = (
        cls(20, epochs=3, random_state=1, n_threads=n_threads).fit(data) for _ in range(3)
    )
    for other in others:
        np.testing.assert_equal(other.serving_factors(), first.serving_factors())
        assert other.history_[-1]["loss"] == first.history_[-1]["loss"]


@pytest.mark.parametrize(
    "bad", [{"n": -1}, {"n": 2.5}, {"unknown": "skip"}, {"exclude_seen": "no"}]
)
def test_bad_arguments_are_named(model, bad):
    with pytest.raises(ValueError, match=f"^{next(iter(bad))} must be"):
        model.recommend(0, **bad)


def test_pairs_must_match(model):
    with pytest.raises(ValueError, match="differ in length: 2 and 3"):
        model.predict([0, 1], [0, 1, 2])


def test_a_matrix_may_follow_the_models_rows(case, data):
    train, test = sn.Interactions(data.users * 3, data.items + 7, data.values).split_random(
        random_state=0
    )
    model = case.make().fit(train)
    matrix = test.to_sparse(model.user_ids_, model.item_ids_)
    assert model.evaluate(matrix, "ndcg@5") == model.evaluate(test, "ndcg@5")
    own = unique(train[train.users == 0])
    row = own.to_sparse([0], model.item_ids_)
    assert lists(model.recommend(history=row)) == lists(model.recommend(history=own))


def test_forms_of_one_users_history(case, model):
    assert model.recommend("new", history={4: 4}).users.tolist() == ["new"] * 10
    with pytest.raises(TypeError, match="to_dict"):
        model.recommend(history=pd.Series([4, 8], name="item").value_counts())
    if case.family is not RATINGS:
        for items in (range(4, 9, 4), frozenset({4, 8}), pd.Series([4, 8], [7, 9], name="item")):
            assert lists(model.recommend(history=items)) == lists(model.recommend(history=[4, 8]))


def test_fold_in_does_not_depend_on_epochs(case, data):
    model = case.make().fit(data)
    assert model.fold_in({4: 4}) == model.set_params(epochs=1).fold_in({4: 4})


def test_values_changed_in_place_are_checked_again(case, data):
    data = data[:100]
    data.values[3] = np.nan
    with pytest.raises(ValueError, match="nan at position 3"):
        case.make().fit(data)
