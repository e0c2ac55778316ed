"""Times shallownet beside its peers: `python -m bench --help`."""
