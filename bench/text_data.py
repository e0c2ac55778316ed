"""The benchmarks' text, real or generated, and the quality of vectors trained on it."""

import lzma
import shutil
from pathlib import Path

import numpy as np
from gensim.models import KeyedVectors
from gensim.test.utils import datapath

from bench.harness import Quality, Setting

_TOKENS = 5_000_000
_WORDS = 200_000
_COMMON_WORDS = 100
_TOPICS = 200


def text_file(setting: Setting) -> Path:
    """A plain text file: text/enwiki.txt of the data folder, unpacked if need be."""
    if setting.data is not None and (setting.data / "text/enwiki.txt").exists():
        return setting.data / "text/enwiki.txt"
    path = setting.scratch / "text.txt"
    if path.exists():
        return path
    if setting.data is None:
        _generate(path, int(_TOKENS * setting.scale))
    else:
        with lzma.open(setting.data / "text/enwiki.txt.xz") as packed, path.open("wb") as plain:
            shutil.copyfileobj(packed, plain)
    return path


def sentences(setting: Setting) -> list[list[str]]:
    with text_file(setting).open(encoding="utf-8") as lines:
        return [line.split() for line in lines]


def word_quality(vectors: KeyedVectors, setting: Setting) -> Quality:
    """Scored by gensim, on the test sets in its wheel."""
    if setting.data is None:
        return {"neighbours in topic": _topic_purity(vectors)}
    analogies = vectors.evaluate_word_analogies(datapath("questions-words.txt"), 30_000)[0]
    files = {"WordSim-353": "wordsim353.tsv", "SimLex-999": "simlex999.txt"}
    pairs = {
        name: vectors.evaluate_word_pairs(datapath(f))[1].statistic for name, f in files.items()
    }
    return {"analogies": analogies} | pairs


def _generate(path: Path, tokens: int) -> None:
    """Zipf's law, paragraphs of varied length, and a topic for each that moves half its words."""
    rng = np.random.default_rng(0)
    lengths = rng.geometric(1 / 80, tokens // 80 + 1)
    weights = 1 / (np.arange(_WORDS) + 2.7) ** 1.05
    words = rng.choice(_WORDS, lengths.sum(), p=weights / weights.sum())
    topics = np.repeat(rng.integers(_TOPICS, size=len(lengths)), lengths)
    topical = (words >= _COMMON_WORDS) & (rng.random(len(words)) < 0.5)
    words[topical] += (topics - words)[topical] % _TOPICS
    with path.open("w") as file:
        for line in np.split(words, lengths.cumsum()[:-1]):
            print(*(f"w{word}" for word in line.tolist()), file=file)


def _topic_purity(vectors: KeyedVectors) -> float:
    words = vectors.index_to_key[1000:1500] or vectors.index_to_key
    pairs = [(word, other) for word in words for other, _ in vectors.most_similar(word)]
    return float(np.mean([(int(a[1:]) - int(b[1:])) % _TOPICS == 0 for a, b in pairs]))
