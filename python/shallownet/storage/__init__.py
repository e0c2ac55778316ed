"""Reading and writing files, and the saved-model format."""
