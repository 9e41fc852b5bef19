version: 1
title: A loss of many passes
minutes: 75
exercises:
  - name: pass_bytes
    kind: predict
    points: 10
    hints:
      - Go through the ops of one pass, and ask what each saves. What is the same tensor in every pass does not add up.
      - A product saves each side for the sake of the other, if that other needs a gradient. Dropout saves a mask, of one byte an element.
      - Three tensors of the code's shape stay, of which one is the mask. Of the picture's shape there is one, which two ops share.
  - name: uncertainty
    kind: fix
    points: 15
    hints:
      - There is no graph here, so it is the list that grows. Which running totals would give the same result?
      - The variance is the mean of the squares, less the square of the mean.
  - name: average_error
    kind: fix
    points: 15
    hints:
      - Does the gradient of one pass depend on the other passes here? If not, there is nothing to replay.
      - A backward for each pass frees that pass. But it must not run on into the encoder, or it frees that too, or repeats it.
      - Let the passes start from a detached code that requires a gradient. Afterwards, `backward_with` takes what has gathered there through the encoder.
  - name: stored_noise
    kind: fix
    points: 15
    hints:
      - The noise can be drawn a second time. A device has `rng_state` and `set_rng_state`.
      - After the replay, the random number generator is as the first loop left it. Something has drawn from it since then.
      - Save the generator's state twice, before the first loop and before the second, and go back to each in turn.
  - name: two_totals
    kind: build
    points: 25
    hints:
      - The loss sees the passes only through `sum` and `squares`. Get their values first, and then the gradient for each.
      - The noise is in the model's dropout, which draws from the device's random number generator.
      - In the replay, a guess reaches the loss by two paths. Multiply what it adds to each total by that total's gradient, add up, and run one backward.
