"""The deep autoencoder: a race to PyTorch's test error, and what its codes are good for."""

from functools import partial
from typing import Any

import numpy as np
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import GridSearchCV

import shallownet as sn
from bench.harness import Job, Quality, Setting, Trial
from bench.race import set_target, shortest_fit
from bench.table_data import table

_TORCH_EPOCHS = 10
_TORCH_RATE = 0.009
_NOISE = 0.3
_LABELS = 500


def race(data: str) -> Job:
    return Job(
        f"{data}, 256-32-256, to the test error of {_TORCH_EPOCHS} epochs of PyTorch",
        {"shallownet": partial(_ours, data)},
        {"PyTorch": partial(_torch, data)},
    )


def _model(setting: Setting, **params: Any) -> Any:
    return sn.Autoencoder(random_state=0, n_threads=setting.threads, progress=False, **params)


def _ours(name: str, setting: Setting) -> Trial:
    data = table(name, setting)
    return shortest_fit(
        name,
        setting,
        lambda epochs: _model(setting, epochs=epochs).fit(data.X),
        lambda model: {"mse": -model.score(data.X_test)},
    )


def _torch(name: str, setting: Setting) -> Trial:
    """With our standardized inputs and falling rate, and its best rate of a small grid."""
    import torch
    from torch import nn

    torch.set_num_threads(setting.threads)
    torch.manual_seed(0)
    data = table(name, setting)
    X, X_test = (torch.tensor(part, dtype=torch.float32) for part in (data.X, data.X_test))
    mean, scale, d = X.mean(0), X.var(0).mean().sqrt(), X.shape[1]
    rows = (X - mean) / scale
    encoder = nn.Linear(d, 256), nn.ReLU(), nn.Linear(256, 32)
    network = nn.Sequential(*encoder, nn.Linear(32, 256), nn.ReLU(), nn.Linear(256, d))
    adam = torch.optim.Adam(network.parameters(), _TORCH_RATE, fused=True)
    schedule = torch.optim.lr_scheduler.LinearLR(adam, 1, 0, _TORCH_EPOCHS * -(-len(X) // 128))

    def train() -> None:
        for _ in range(_TORCH_EPOCHS):
            for picked in torch.randperm(len(X)).split(128):
                batch = rows[picked]
                adam.zero_grad()
                nn.functional.mse_loss(network(batch), batch).backward()
                adam.step()
                schedule.step()

    def assess(_: None) -> Quality:
        rebuilt = network((X_test - mean) / scale).detach() * scale + mean
        return set_target(name, setting, {"mse": float(((rebuilt - X_test) ** 2).mean())})

    return Trial(train, assess)


def _codes(setting: Setting) -> Trial:
    X, y, X_test, y_test = table("fashion", setting)

    def accuracy(encode: Any) -> float:
        """The mean over ten sets of labelled rows, within each of which l2 is chosen."""
        test = encode(X_test)
        parts = (slice(at, at + _LABELS) for at in range(0, 10 * _LABELS, _LABELS))
        grid = {"l2": [1e-3, 1e-2, 1e-1, 1, 10]}
        search = GridSearchCV(sn.SoftmaxRegression(random_state=0), grid, cv=3)
        fits = (search.fit(encode(X[p]), y[p]) for p in parts)
        return float(np.mean([fit.score(test, y_test) for fit in fits]))

    def assess(model: Any) -> Quality:
        pca = sn.PCA(32).fit(X)
        return {
            "mse": -model.score(X_test),
            "PCA's mse": -pca.score(X_test),
            f"accuracy from {_LABELS} labels": accuracy(model.transform),
            "on PCA's codes": accuracy(pca.transform),
            "on pixels": accuracy(np.asarray),
        }

    return Trial(lambda: _model(setting).fit(X), assess)


def _denoising(setting: Setting) -> Trial:
    X, _, clean, _ = table("fashion", setting)
    noisy = clean + np.random.default_rng(0).normal(0, _NOISE, clean.shape)

    def assess(model: Any) -> Quality:
        rows = {"input's mse": noisy, "output's mse": model.reconstruct(noisy)}
        return {name: float(np.mean((each - clean) ** 2)) for name, each in rows.items()}

    return Trial(lambda: _model(setting, noise=_NOISE).fit(X), assess)


def _outliers(setting: Setting) -> Trial:
    X, y, X_test, y_test = table("fashion", setting)

    def assess(models: list[Any]) -> Quality:
        areas = [roc_auc_score(y_test != c, m.score_samples(X_test)) for c, m in enumerate(models)]
        return {"mean AUC": float(np.mean(areas))} | {f"class {c}": a for c, a in enumerate(areas)}

    return Trial(lambda: [_model(setting, epochs=2).fit(X[y != c]) for c in np.unique(y)], assess)


USES = Job(
    "fashion, with default settings",
    {"codes": _codes, "denoising": _denoising, "each class left out": _outliers},
    {},
)
