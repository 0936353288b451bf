"""Makes a new topic model from a fitted one, by edits or with new documents."""
