"""Co-occurrence counts, and the word vectors that factorize them."""
