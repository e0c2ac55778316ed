"""Linear units and softmax, as scikit-learn estimators."""
