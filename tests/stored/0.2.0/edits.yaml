- merge: [0, 1]
  name: both
- split: 2
- ban: [grip]
- rename: {3: last}
