"""Which documents fit a topic, and the tree that groups the topics."""
