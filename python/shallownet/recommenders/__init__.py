"""Matrix factorization of ratings and of implicit feedback."""
