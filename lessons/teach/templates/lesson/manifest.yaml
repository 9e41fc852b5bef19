version: 1
title: $QUOTED_TITLE
minutes: 15
exercises:
  - name: $EXERCISE
    kind: fix
    points: 10
    hints:
      - Print the result with `dbg!`, and look at its `grad_fn`.
      - The `tanh` has saved its output for a backward pass. Will there ever be one?
