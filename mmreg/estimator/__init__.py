"""What every model shares: the one path of a fit, the estimators of topics and of graphs, and saving."""
