//! Build: a job that you cannot edit runs out of memory in its second epoch, on a platform without
//! expandable segments. Choose its `max_split_size_mb`. Each epoch does this:
//!
//! ```text
//! drop(tensor_of(workspace, &device)?);
//!
//! let long_batch = tensor_of(activation, &device)?;
//! snapshots.push(tensor_of(snapshot, &device)?);            // kept to the end
//! drop(long_batch);
//!
//! let short_batches = [tensor_of(activation / 2, &device)?, tensor_of(activation / 2, &device)?];
//! drop(short_batches);
//! ```
//!
//! The sizes are in MiB, and `snapshot` < `activation / 2` < `activation` < `workspace`. The card
//! has room for just one workspace, one long batch and the snapshots of three epochs.
//!
//! Target: a limit, of at least 20, with which the job runs three epochs and never has to give a
//! segment back to the driver. The check tries jobs of very different sizes. In one, the workspace
//! is only one snapshot larger than the activation.

pub fn max_split_size_mb(workspace: usize, activation: usize, snapshot: usize) -> usize {
    // TODO: this is the default, under which any block may be split.
    let _ = (workspace, activation, snapshot);
    usize::MAX
}
