version: 1
title: Trading time for memory
minutes: 60
exercises:
  - name: stretch_bytes
    kind: predict
    points: 10
    hints:
      - A checkpoint keeps its input, and nothing from inside. Count the last segment as in lesson 01.
      - A Linear saves its input, and so does `gelu`. The output is held by the program.
  - name: feed_forward
    kind: fix
    points: 15
    hints:
      - The checkpoint forgets what is saved inside it. Who saves the tensor that comes out of it?
      - What goes into a segment is kept, and often what comes out. Let both be narrow.
  - name: soft_prompt
    kind: fix
    points: 15
    hints:
      - Backward does not know what the optimizer will use. Which tensors get a gradient?
      - The prompt's gradient has to pass through the model, so the model needs a graph. Its weights need no gradients of their own.
  - name: scaled_relu
    kind: fix
    points: 15
    hints:
      - The error names the op that saved a tensor, and the one that changed it. At which point has nobody saved that tensor yet?
      - For a scale above 0, does it matter whether you scale before the ReLU or after it?
  - name: normed_stack
    kind: build
    points: 20
    hints:
      - Smaller batches would change the batch norms' statistics. What would running a block twice do to them?
      - One of the chapter's trades keeps every saved tensor, only not on the device.
