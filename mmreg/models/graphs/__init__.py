"""Models of networks, in which each end of a pair of nodes takes a role."""
