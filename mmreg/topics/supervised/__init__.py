"""What topic models that predict a target share."""
