use vramlings_engine::prelude::*;
use vramlings_harness::{Lab, State, Verdict};

use crate::exercises::distances as exercise;

pub fn check(lab: &Lab) -> Verdict {
    lab.expect_from_any(State::GradMode);
    let device = lab.device()?;
    let query_count = lab.size("query_count", 33..=48);
    let item_count = lab.size("item_count", 150..=250);
    let width = lab.size("width", 16..=20);
    let table_bytes = lab.unit("table", query_count * item_count * 4);
    let items_bytes = lab.unit("tensor of the size of `items`", item_count * width * 4);
    lab.unit("tensor of all the differences", query_count * item_count * width * 4);

    let queries = Tensor::randn(&[query_count, width], &device)?;
    let items = Tensor::randn(&[item_count, width], &device)?;
    let item_values = items.to_vec()?;
    let distance = |a: &[f32], b: &[f32]| a.iter().zip(b).map(|(a, b)| (a - b) * (a - b)).sum();
    let mut expected: Vec<f32> = Vec::new();
    for query in queries.to_vec()?.chunks(width) {
        expected.extend(item_values.chunks(width).map(|item| -> f32 { distance(query, item) }));
    }
    lab.read_only("an argument", [&queries, &items]);
    lab.step("arguments");

    let (table, usage) =
        lab.measure::<Tensor>("distances", || exercise::distances(&queries, &items))?;
    lab.expect_peak("on top of the arguments", 6 * table_bytes + 2 * items_bytes, usage.peak)?;
    lab.expect_bytes("for the table", table_bytes, usage.kept)?;
    let expected = Tensor::from_slice(&expected, &[query_count, item_count], &device)?;
    lab.expect_tensor("the distances", &expected, &table)
}
