"""Measures of fitted models. Arrays go in and numbers come out; nothing here knows a model."""
