"""Runs every kernel once. Under valgrind or an emulator, it shows that a lesser CPU can."""

import tempfile
from pathlib import Path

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
    vectors.save_word2vec(saved)
    assert sn.Vectors.load_word2vec(saved) == vectors
print("The smoke test passed.")
