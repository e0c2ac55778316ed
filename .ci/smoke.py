"""Runs every kernel once. Under valgrind or an emulator, it shows that a lesser CPU can."""

import tempfile
from pathlib import Path

import numpy as np
from scipy import sparse

import shallownet as sn

sn.show_config()
with tempfile.TemporaryDirectory() as folder:
    text, saved = Path(folder, "text"), Path(folder, "saved")
    text.write_text("the cat sat\nthe dog sat\n" * 3000)
    for model in ("skipgram", "cbow"):
        for loss in ("negative_sampling", "softmax"):
            trained = sn.Word2Vec(21, model=model, loss=loss, subsample=0, epochs=1, n_threads=2)
            vectors = trained.fit(text).vectors_
            assert vectors.most_similar("cat", n=1)[0][0] == "dog"
    assert vectors.neighbors("cat", 1)[0][0][0] == "dog"
    assert len(sn.GloVe(21, epochs=2).fit(text).vectors_) == 4
    assert len(sn.Node2Vec(21, q=2, walks=1).fit([(0, 1, 2), (1, 2, 1)]).vectors_) == 3
    vectors.save_word2vec(saved)
    assert sn.Vectors.load_word2vec(saved) == vectors

users = [user for user in range(200) for _ in range(10)]
items = [(7 * at % 20) * 2 + user % 2 for at, user in enumerate(users)]
for cls in (sn.MatrixFactorization, sn.DeepMF, sn.ALS, sn.BPR, sn.LogisticMF, sn.SoftmaxMF):
    recommender = cls(21, epochs=10, n_threads=2).fit(sn.Interactions(users, items, [1] * 2000))
    assert len(recommender.recommend(n=3)) == 600
    assert len(recommender.recommend(history={0: 1})) == len(recommender.predict(0, range(10)))

X = np.random.default_rng(0).normal(size=(300, 21))
for cls in (sn.Perceptron, sn.LinearSVM, sn.LogisticRegression):
    for form in (X, sparse.csr_array(X)):
        for y in (X[:, 0] > 0, X[:, :3].argmax(axis=1)):
            assert cls(solver="sgd", epochs=10, tol=0).fit(form, y).score(form, y) > 0.8
for form in (X, sparse.csr_array(X)):
    for solver in ("direct", "power", "sgd"):
        assert sn.PCA(3, solver=solver, epochs=3).fit(form).score(form) > -1
    assert sn.Autoencoder((17, 5), variational=True, epochs=20).fit(form).score(form) > -1
    for model in (sn.KMeans(20), sn.SparseCoding(20, epochs=2), sn.RBFFeatures(20)):
        assert np.isfinite(model.fit_transform(form)).all()
print("The smoke test passed.")
