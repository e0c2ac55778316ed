"""What all models share: parameters, threads, weight tables and the training loop."""
