use vramlings_engine::checkpoint;
use vramlings_engine::prelude::*;
use vramlings_harness::{Lab, Verdict, predicted};

use crate::exercises::token_bytes as exercise;

/// With these sizes every large tensor is a multiple of 2 MiB, which the allocator does not round.
const TOKENS: usize = 2048;

pub fn check(lab: &Lab) -> Verdict {
    let device = lab.device_with(|builder| builder.backend(Backend::Dry).capacity(80 * GIB))?;
    let hidden = lab.size_in_steps("hidden", 1024..=3072, 1024);
    let blocks = lab.count("blocks", 4..=12, &[1]);
    let vocabulary = lab.size_or_hidden("vocabulary", 32_768..=131_072, 131_584..=262_144, 512);

    let bf16 = |shape: &[usize]| Tensor::empty(shape, DType::Bf16, &device)?.requires_grad_();
    let (weight, head) = (bf16(&[hidden, hidden])?, bf16(&[vocabulary, hidden])?);
    let mut peaks = Vec::new();
    for tokens in [TOKENS, 2 * TOKENS] {
        let labels = Tensor::randint(vocabulary, &[tokens], &device)?;
        let ((), usage) = lab.measure(format!("{tokens} tokens"), || {
            let mut x = Tensor::empty(&[tokens, hidden], DType::Bf16, &device)?;
            for _ in 0..blocks {
                let weight = weight.clone();
                let block =
                    move |x: &[Tensor]| x[0].clone().linear(&weight, None)?.silu()?.add(&x[0]);
                x = checkpoint(block, &[&x])?;
            }
            let logits = x.linear(&head, None)?;
            logits.clone().to_dtype(DType::F32)?.cross_entropy(&labels)?.backward()
        })?;
        peaks.push(usage.peak);
        [&weight, &head].into_iter().for_each(Tensor::clear_grad);
    }
    let predicted = predicted!(exercise::token_bytes(hidden, blocks, vocabulary));
    lab.expect_prediction("the bytes for each token", predicted, (peaks[1] - peaks[0]) / TOKENS)
}
