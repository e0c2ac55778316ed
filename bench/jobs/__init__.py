"""The jobs, by name. A new one adds a file and a line."""

from bench.harness import Job
from bench.jobs import vector_files, vocabulary, word2vec

JOBS: dict[str, Job] = {
    "skipgram": word2vec.job("skipgram", dim=100, negatives=5, epochs=5),
    "skipgram-300": word2vec.job("skipgram", dim=300, negatives=15, epochs=1),
    "cbow": word2vec.job("cbow", dim=100, negatives=5, epochs=5),
    "vocabulary": vocabulary.JOB,
    "save-vectors": vector_files.SAVE,
    "load-vectors": vector_files.LOAD,
}
