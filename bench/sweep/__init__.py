"""Every public call against its nearest peer, over sizes, dimensions and skews."""
