//! The calls share the `bool` mask, but not the copies that they make of it.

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
    let mask = batch * length * length * 2;
    layers * (queries_and_output + keys_and_values + log_sum_exp + 2 * 512) + mask
}
