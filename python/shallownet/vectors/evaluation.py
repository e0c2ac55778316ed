"""Scores on files of analogies and of word pairs, by the same rules as gensim's."""

import re
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from shallownet.engine.threads import parallel
from shallownet.storage.files import FilePath, decode_blocks, read_blocks
from shallownet.tabular.roles import AUTO, Choice, Naming, Roles
from shallownet.vectors.neighbors import search, unit_rows

if TYPE_CHECKING:
    from shallownet.vectors.vectors import Vectors

_GUESSES = 5  # some may be the question's own words in another case

_WORD_PAIRS = Naming(
    Roles("first word", "second word", "score", "time"),
    Roles("word1 w1 term1", "word2 w2 term2", "score similarity sim simlex999 humanmean", ""),
    "evaluate_word_pairs",
)


class AnalogyScore(NamedTuple):
    accuracy: float  # over the questions whose four words are known
    coverage: float  # the share of those
    sections: dict[str, tuple[int, int]]  # for each, how many were right, and of how many


class PairScore(NamedTuple):
    spearman: float
    pearson: float
    coverage: float  # the share of the pairs whose two words are known


class _Words:
    """The leading keys, as a test file's words find them. Of two cases, the earlier row wins."""

    def __init__(self, vectors: "Vectors", max_vocab: int | None, ignore_case: bool) -> None:
        self._fold = str.upper if ignore_case else str
        self.names = [self._fold(str(key)) for key in vectors._keys[:max_vocab]]
        self._rows = dict(zip(reversed(self.names), reversed(range(len(self.names))), strict=True))

    def find(self, words: Any, path: FilePath) -> Any:
        """The rows of a table of words, and which of its lines have them all."""
        rows = np.array([[self._rows.get(self._fold(w), -1) for w in line] for line in words])
        if not len(rows) or not (known := (rows >= 0).all(axis=1)).any():
            raise ValueError(f"no line of {path} has a vector for each of its words")
        return rows[known], known


def _questions(path: FilePath, encoding: str) -> tuple[list[list[str]], list[str]]:
    """The four words of each question, and its section."""
    questions, sections, section = [], [], ""
    lines = "".join(decode_blocks(read_blocks(path), encoding, path)).splitlines()
    for number, line in enumerate(lines, 1):
        words = line.split()
        if len(words) != 4:
            words = [word.strip(' "') for word in re.split(r"[,;\t]", line) if word.strip(' "')]
        if line.lstrip(' \t"').startswith(":"):
            section = line.strip(': \t,;"')
        elif line.lstrip().startswith("#"):
            continue
        elif len(words) == 4:
            questions.append(words)
            sections.append(section)
        elif words and questions:
            raise ValueError(f"{path}, line {number}: an analogy has four words; got {line[:80]!r}")
    if not questions:
        raise ValueError(f"{path} holds no analogy, such as 'man king woman queen'")
    return questions, sections


def score_analogies(
    vectors: "Vectors", path: FilePath, max_vocab: int | None, ignore_case: bool, encoding: str
) -> AnalogyScore:
    words = _Words(vectors, max_vocab, ignore_case)
    questions, sections = _questions(path, encoding)
    rows, known = words.find(questions, path)
    used, places = np.unique(rows[:, :3].ravel(), return_inverse=True)
    units, places = unit_rows(vectors.matrix[used]).astype(np.float32), places.reshape(-1, 3)
    queries = units[places[:, 1]] + units[places[:, 2]] - units[places[:, 0]]
    candidates = np.arange(len(words.names), dtype=np.int32)
    n = _GUESSES if len(set(words.names)) < len(words.names) else 1
    found = search(vectors.matrix, queries, rows[:, :3], candidates, n, "cosine", parallel())

    scores = {section: [0, 0] for section in sections}
    guesses = iter([words.names[row] for row in found.rows.tolist()])
    for question, length, at in zip(
        rows.tolist(), found.lengths, np.flatnonzero(known), strict=True
    ):
        *given, expected = (words.names[row] for row in question)
        names = [next(guesses) for _ in range(length)] or [""]
        score = scores[sections[at]]
        score[0] += next((name for name in names if name not in given), names[-1]) == expected
        score[1] += 1
    accuracy = sum(right for right, _ in scores.values()) / len(rows)
    return AnalogyScore(accuracy, float(known.mean()), {k: (a, b) for k, (a, b) in scores.items()})


def score_pairs(
    vectors: "Vectors",
    path: FilePath,
    score: Choice,
    max_vocab: int | None,
    ignore_case: bool,
    encoding: str,
) -> PairScore:
    from scipy.stats import rankdata

    from shallownet.interactions.arrays import as_values
    from shallownet.tabular.frames import frame_columns
    from shallownet.tabular.reader import read_columns, without_comments
    from shallownet.tabular.sources import TextFormat, blaming

    asked, form = Roles(AUTO, AUTO, score, None), TextFormat(encoding=encoding)
    with blaming(path):
        [(table, roles)] = read_columns(path, asked, _WORD_PAIRS, form, without_comments)
        columns = frame_columns(table, roles, _WORD_PAIRS)
        if "value" not in columns:
            raise ValueError("each line needs two words and a score")
        given = as_values(columns["value"])
    pairs = zip(*(map(str, columns[role].to_pylist()) for role in ("user", "item")), strict=True)
    rows, known = _Words(vectors, max_vocab, ignore_case).find(pairs, path)
    cosines = np.einsum("ij,ij->i", *(unit_rows(vectors.matrix[side]) for side in rows.T))
    both = np.stack([given[known], cosines.astype(np.float32)])
    if not np.ptp(both, axis=1).all():
        raise ValueError(
            f"the {len(rows)} known pairs of {path} all score alike: there is no correlation"
        )
    spearman, pearson = (float(np.corrcoef(each)[0, 1]) for each in (rankdata(both, axis=1), both))
    return PairScore(spearman, pearson, float(known.mean()))
