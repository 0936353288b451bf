"""Corpora and graphs: their types, readers and tokenizing."""
