"""The command line: the only part of mmreg that knows Hydra or MLflow."""
