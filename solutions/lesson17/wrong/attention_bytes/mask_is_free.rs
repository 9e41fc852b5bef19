//! A mask of floats would be saved as it is, but one of `bool` is converted first.

pub const fn attention_bytes(
    layers: usize,
    batch: usize,
    heads: usize,
    key_heads: usize,
    length: usize,
    size: usize,
) -> usize {
    let queries_and_output = 2 * batch * heads * length * size * 2;
    let keys_and_values = 2 * batch * key_heads * length * size * 2;
    let log_sum_exp = batch * heads * length * 4;
    layers * (queries_and_output + keys_and_values + log_sum_exp + 2 * 512)
}
