version: 1
title: Hidden holders
minutes: 60
exercises:
  - name: leak_bytes
    kind: predict
    points: 15
    hints:
      - A cycle is a holder that nobody can drop. It holds what any other handle to that output would hold.
      - Backward frees what was saved, but not what was kept. Without backward, the saved tensors behind the op stay too.
      - A cycle needs a graph node. One of the three loops makes none.
  - name: watchdog
    kind: build
    points: 20
    hints:
      - One explanation tells who is large. It takes two to tell who grows.
      - A state that is replaced at each step is new every time, and a cache is new once. Neither of them grows.
      - Let the program settle first. Then compare the bytes under each name before and after a further step.
  - name: monitor
    kind: fix
    points: 20
    hints:
      - Print `layer.weight.get().device().explain()` at the top of `train`, and run `cargo run -p lesson13 -- monitor`.
      - The explanation gives the line that made the holder. When the bytes are flat, print the `grad_fn` of each field.
      - The loss needs the graphs of `mean` and `centred`. What outlives the step does not.
  - name: sweep
    kind: fix
    points: 20
    hints:
      - Print `x.device().explain()` at the top of `trial`, and run `cargo run -p lesson13 -- sweep`. What kind of memory piles up?
      - No graph is to blame. A layer owns its hooks, and a hook owns all that its closure captured.
      - Follow the owners from `layer`, and see where you end up. Break that cycle anywhere.
  - name: swish
    kind: build
    points: 25
    hints:
      - There are two problems here. One is how the tensors are left for backward, and the other is how many.
      - The gate and the output both follow from one other tensor, and backward may compute whatever it likes.
