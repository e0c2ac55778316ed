"""Tables of user, item and value: ids, files and splits."""
