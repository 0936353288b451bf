"""What the data shows without sampling: nearest rows, clusters, communities, and how many components there are."""
