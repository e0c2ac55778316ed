"""The layers step, and the nonlinear autoencoders on it."""
