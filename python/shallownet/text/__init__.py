"""Corpora and word2vec."""
