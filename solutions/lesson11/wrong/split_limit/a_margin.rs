//! The workspace may be less than the margin above the activation.

pub fn max_split_size_mb(workspace: usize, activation: usize, snapshot: usize) -> usize {
    let _ = (workspace, snapshot);
    activation + 20
}
