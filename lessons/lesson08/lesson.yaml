version: 1
title: One loss over many batches
minutes: 75
exercises:
  - name: cache_bytes
    kind: predict
    points: 10
    hints:
      - There are two parts, one that grows with the number of batches and one that does not.
      - The similarities were saved for the loss's backward, which has run. What did that backward leave in the leaf?
      - For the one batch, count its input, what `tanh` saves, dropout's mask of one byte an element, the last Linear's input, and the output.
  - name: one_shot_loader
    kind: fix
    points: 15
    hints:
      - No graph outlives its batch here. What else is there one of for each batch?
      - The second loop needs the very same clips, but only one batch of them at a time. They can wait elsewhere.
      - A batch must leave the device before the loader is asked for the next one. `all.device()` is the way back.
  - name: skipped_batches
    kind: fix
    points: 15
    hints:
      - Which masks does the first batch that is *not* skipped get on its second run? Which did it get on its first?
      - One saved state of the random number generator is enough only if every batch is replayed, in order.
      - If the last batch is skipped, in which state does the generator end? Remember that the loss draws from it too.
  - name: last_batch
    kind: build
    points: 25
    hints:
      - The card has room for one graph, so the last batch can keep its own. The loss's backward then reaches the model through it, and frees it.
      - The replay now stops one batch short. So rewinding the running statistics and replaying does not bring them to where they belong.
      - At one moment both the random number generator and the statistics are exactly right. Save them then, and put them back at the end. `state_dict` alone is no snapshot, but its `copy` or `to` the host is.
  - name: two_towers
    kind: build
    points: 25
    hints:
      - Both towers' embeddings become leaves, and one backward of the loss gives a gradient for each.
      - The towers draw their masks from one random number generator, in turns. The replay must take the same turns.
      - Batches differ in size, so `chunk` cuts in the wrong places. Count rows, or make each batch's embeddings a leaf of their own.
