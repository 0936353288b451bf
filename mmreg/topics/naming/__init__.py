"""Readable names for groups of documents, made of phrases that the documents share."""
