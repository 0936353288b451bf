"""A package, so that its cluster stops when its tests end: idle workers cost time too."""
