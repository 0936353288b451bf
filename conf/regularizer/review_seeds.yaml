# @package regularizer.seeds
# regularizer=review_seeds: named topics for the generated reviews.
defaults:
  - seeds@_here_

components:
  delivery: [delivery, shipping, arrived]
  battery: [battery, charge]
