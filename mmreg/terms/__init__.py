"""The terms that several models share: the two Dirichlet factors, and LDA's draw of a token's topic."""
