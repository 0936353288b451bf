"""The Gibbs engine. It samples any product of terms, and knows no model or regularizer."""
