"""Files and frames of columns."""
