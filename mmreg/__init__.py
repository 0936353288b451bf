"""Regularized mixed-membership models."""
