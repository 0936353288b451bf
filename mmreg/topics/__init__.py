"""What models of documents share: `TopicModel`, and the functions behind its methods."""
