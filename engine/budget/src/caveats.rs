//! Why a real job's peak may not be the one that was counted.

use vramlings_engine::AttentionOptions;
use vramlings_engine::prelude::*;
use vramlings_inspect::Accuracy;

use crate::job::Job;

#[derive(Clone, Copy, PartialEq)]
pub struct Caveat {
    pub accuracy: Accuracy,
    pub reason: &'static str,
}

const CUDNN_SCRATCH: Caveat = Caveat {
    accuracy: Accuracy::LowerBound,
    reason: "Attention runs in cuDNN, whose own scratch memory is not counted.",
};

const OLDER_VERSION: Caveat = Caveat {
    accuracy: Accuracy::Estimate,
    reason: "An older PyTorch may also choose other kernels.",
};

const NO_SHARED_KEYS: Caveat = Caveat {
    accuracy: Accuracy::LowerBound,
    reason: "PyTorch 2.13 and older have no fused attention for this job's shared keys, and can need \
             far more. `python -m vramlings rehearse` measures the version that you have.",
};

pub fn of(job: &Job) -> Result<Vec<Caveat>> {
    let (kernel, is_older) = (attention_kernel(job)?, job.card.keeps_workspaces);
    let lacks_kernel =
        is_older && kernel.contains("Efficient") && job.config.shares_keys(job.tokens);
    let all = [
        (is_older, OLDER_VERSION),
        (lacks_kernel, NO_SHARED_KEYS),
        (kernel.contains("Cudnn"), CUDNN_SCRATCH),
    ];
    Ok(all.into_iter().filter_map(|(applies, caveat)| applies.then_some(caveat)).collect())
}

pub fn overall(caveats: &[Caveat]) -> Accuracy {
    caveats.iter().map(|caveat| caveat.accuracy).max().unwrap_or(Accuracy::Exact)
}

/// The name of the node that attention leaves on one head of the job.
fn attention_kernel(job: &Job) -> Result<&'static str> {
    let device = Device::builder().backend(Backend::Dry).card(job.card).open()?;
    // Only a length of 1 changes the choice.
    let shape = [1, 1, job.tokens.min(2), job.config.head_dim()];
    let x = Tensor::empty(&shape, job.compute_dtype(), &device)?.requires_grad_()?;
    let y = x.clone().scaled_dot_product_attention(&x, &x, AttentionOptions::new())?;
    Ok(y.grad_fn().unwrap_or_default())
}
