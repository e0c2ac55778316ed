"""The jobs, by name. A new one adds a file and a line."""

from bench.harness import Job
from bench.jobs import (
    autoencoders,
    cluster,
    counts,
    feedback,
    graphs,
    kernels,
    kmeans,
    linear,
    neighbors,
    ratings,
    responses,
    scale,
    sparse_coding,
    svd,
    vector_files,
    vocabulary,
    word2vec,
)

# implicit's best on Gowalla, of a small grid. Twenty times the entries get fewer passes.
_BPR = {"learning_rate": 0.05, "regularization": 0.002}
_LOGISTIC = {"learning_rate": 1.0, "regularization": 2.0, "neg_prop": 30}

_DEFAULTS: feedback.Models = {
    name: (name, {}) for name in ("ALS", "BPR", "LogisticMF", "SoftmaxMF")
}
_TUNED: feedback.Models = {
    "SoftmaxMF, 64": ("SoftmaxMF", {"negatives": 20, "l2": 0.055, "epochs": 120}),
    "SoftmaxMF, 256": ("SoftmaxMF", {"dim": 256, "negatives": 12, "l2": 0.055, "epochs": 80}),
}

JOBS: dict[str, Job] = {
    "skipgram": word2vec.job("skipgram", dim=100, negatives=5, epochs=5),
    "skipgram-300": word2vec.job("skipgram", dim=300, negatives=15, epochs=1),
    "cbow": word2vec.job("cbow", dim=100, negatives=5, epochs=5),
    "vocabulary": vocabulary.JOB,
    "save-vectors": vector_files.SAVE,
    "load-vectors": vector_files.LOAD,
    "neighbors-1000": neighbors.MANY,
    "neighbors-one": neighbors.ONE,
    "analogies": neighbors.ANALOGIES,
    "counts": counts.COUNTS,
    "count-vectors": counts.VECTORS,
    "deepwalk-blogcatalog": graphs.race("blogcatalog", 1),
    "node2vec-blogcatalog": graphs.race("blogcatalog", 0.25),
    "deepwalk-cora": graphs.race("cora", 1),
    "deepwalk-dblp": graphs.race("dblp", 1),
    "node2vec-large": graphs.LARGE,
    "ratings-jester": ratings.whole_fit("jester", 64),
    "ratings-epinions": ratings.whole_fit("epinions", 64),
    "ratings-generated": ratings.whole_fit("generated", 64),
    "ratings-200": ratings.whole_fit("jester", 200),
    "libmf-jester": ratings.race("jester", 64, 0.2, l2=0.012, learning_rate=0.016),
    "libmf-epinions": ratings.race("epinions", 64, 0.1),
    "libmf-generated": ratings.race("generated", 64, 0.05),
    "libmf-200": ratings.race("jester", 200, 0.2, l2=0.012, learning_rate=0.016),
    "als-gowalla": feedback.als("gowalla", 64),
    "als-generated": feedback.als("generated", 64),
    "als-200": feedback.als("gowalla", 200),
    "bpr-gowalla": feedback.race("gowalla", "BPR", 64, iterations=100, **_BPR),
    "bpr-short": feedback.race("gowalla", "BPR", 64, iterations=40, **_BPR),
    "bpr-generated": feedback.race("generated", "BPR", 64, iterations=10, **_BPR),
    "bpr-200": feedback.race("gowalla", "BPR", 200, iterations=100, **_BPR),
    "logistic-gowalla": feedback.race("gowalla", "LogisticMF", 64, iterations=30, **_LOGISTIC),
    "logistic-short": feedback.race("gowalla", "LogisticMF", 64, iterations=12, **_LOGISTIC),
    "logistic-generated": feedback.race("generated", "LogisticMF", 64, iterations=10, **_LOGISTIC),
    "logistic-200": feedback.race(
        "gowalla", "LogisticMF", 200, iterations=12, regularization=6.0, neg_prop=5
    ),
    "top-all-gowalla": feedback.lists("gowalla", 64, everyone=True),
    "top-all-generated": feedback.lists("generated", 64, everyone=True),
    "top-all-200": feedback.lists("gowalla", 200, everyone=True),
    "top-one-gowalla": feedback.lists("gowalla", 64, everyone=False),
    "top-one-generated": feedback.lists("generated", 64, everyone=False),
    "top-one-200": feedback.lists("gowalla", 200, everyone=False),
    "recall-gowalla": feedback.quality("gowalla", _DEFAULTS),
    "recall-lastfm": feedback.quality("lastfm", _DEFAULTS),
    "recall-tuned": feedback.quality("gowalla", _TUNED),
    "softmax-fashion": linear.fit("fashion", "log_loss", "lbfgs", "sgd"),
    "multiclass-news": linear.fit("news", "squared_hinge", "sgd", "svc", "liblinear"),
    "softmax-news": linear.fit("news", "log_loss", "sgd"),
    **{
        f"{data}-{loss}": linear.fit(data, loss, "sgd", "liblinear")
        for data in ("news2", "sparse")
        for loss in ("log_loss", "hinge", "squared_hinge", "perceptron", "squared_error")
    },
    **{f"dense-{loss}": linear.fit("dense", loss, "sgd") for loss in ("log_loss", "hinge")},
    "dense-regression": linear.fit("regression", "regression", "sgd"),
    **{
        f"optimum-{data}": linear.optimum(data)
        for data in ("california", "covtype", "a9a", "news2")
    },
    "predict-one": linear.predict("dense", one_row=True),
    "predict-dense": linear.predict("dense", one_row=False),
    "predict-sparse": linear.predict("sparse", one_row=False),
    "svd-fashion": svd.race("fashion", 64),
    "svd-fashion-raw": svd.race("fashion-raw", 64),
    "svd-news": svd.race("news-words", 100),
    "incremental-fashion": svd.incremental("fashion", 64),
    "pca-fashion": svd.pca("fashion", 64),
    "pca-fashion-raw": svd.pca("fashion-raw", 64),
    "pca-2": svd.pca("fashion", 2),
    "autoencoder-fashion": autoencoders.race("fashion"),
    "autoencoder-fashion-raw": autoencoders.race("fashion-raw"),
    "kmeans-fashion": kmeans.race("fashion", 64),
    "kmeans-generated": kmeans.race("generated", 1000),
    "atoms": sparse_coding.LEARN,
    "lasso": sparse_coding.ENCODE,
    "rbf-network": kernels.NETWORK,
    "kernel-pca": kernels.PCA,
    "autoencoder-uses": autoencoders.USES,
    **{f"deep-mf-{data}": ratings.deep(data) for data in ("jester", "epinions")},
    "start-up": responses.START,
    "interrupt": responses.INTERRUPT,
    "disk-tokens": scale.TOKENS,
    "disk-ratings": scale.RATINGS,
    **cluster.JOBS,
}
