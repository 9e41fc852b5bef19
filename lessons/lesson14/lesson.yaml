version: 1
title: A transformer's budget
minutes: 75
exercises:
  - name: step_peak
    kind: predict
    points: 20
    hints:
      - Start from the table in the chapter, and ask of each row what this loop changes.
      - The peak is in the second backward. What has the first one left behind, and what does SGD with momentum keep?
      - In the chapter, the logits themselves were gone before backward began. Here they have a name.
  - name: answer_loss
    kind: fix
    points: 15
    hints:
      - Write down the shape of every tensor here. Which rows of the largest one does the loss read?
      - The head treats each row on its own, so it makes no difference to a row whether the others are there.
  - name: long_document
    kind: build
    points: 20
    hints:
      - The scores have a row for each query and a column for each key. Softmax needs a whole row at once. Does it need a whole column?
      - One head at a time is not enough, as there are only two. `chunk` and `Tensor::cat` cut and join along any dimension.
      - Two pieces of the attention matrix are alive at a time, the input and the output of an op. Each must be well under an eighth.
  - name: sliding_window
    kind: build
    points: 20
    hints:
      - Any `cat` makes a second cache beside the first. The new token has to go into storage that is already there.
      - Swap two rows of the keys, and the same two rows of the values. Does `attend` give another answer?
      - The new token can take the place of the one that it pushes out. The struct must remember where that is.
  - name: shared_keys
    kind: fix
    points: 20
    hints:
      - A product broadcasts the dimensions before the last two, and then needs one matrix for each entry. Where does it get them?
      - Each head has a single query, which is one row. All the heads of a sequence meet the same matrix of keys.
      - Make the heads the rows of one matrix, so that nothing is left to broadcast.
