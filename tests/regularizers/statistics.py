"""One definition for all the tests, and the same as the manual's, so that it is compiled once."""


def gini(counts):
    shares = counts / counts.sum()
    return 1 - (shares**2).sum()
