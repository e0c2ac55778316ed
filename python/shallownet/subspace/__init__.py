"""SVD and PCA, as a linear autoencoder."""
