use vramlings_engine::Card;
use vramlings_engine::prelude::*;
use vramlings_harness::{Lab, Verdict, predicted};

use crate::exercises::product_peak as exercise;

pub fn check(lab: &Lab) -> Verdict {
    let device = lab.device_with(|builder| builder.card(Card::A100))?;
    let batch = lab.size("batch", 2..=7);
    let heads = lab.size("heads", 2..=5);
    let rows = lab.size_in_steps("rows", 8..=40, 8);
    let width = lab.size_in_steps("width", 16..=48, 16);

    let expect = |name: &str, predicted: usize, left: Tensor, right: Tensor| {
        let ((), usage) = lab.measure(name, || left.clone().matmul(&right).map(drop))?;
        lab.expect_prediction(name, predicted, usage.peak)
    };
    let zeros = |shape: [usize; 4]| Tensor::zeros(&shape, &device);
    expect(
        "`one_matrix`",
        predicted!(exercise::one_matrix(batch, heads, rows, width)),
        zeros([batch, heads, rows, width])?,
        zeros([1, 1, width, width])?,
    )?;
    expect(
        "`per_head`",
        predicted!(exercise::per_head(batch, heads, rows, width)),
        zeros([batch, heads, rows, width])?,
        zeros([1, heads, width, width])?,
    )?;
    expect(
        "`every_pair`",
        predicted!(exercise::every_pair(batch, heads, rows, width)),
        zeros([batch, 1, rows, width])?,
        zeros([1, heads, width, width])?,
    )?;
    expect(
        "`split_heads`",
        predicted!(exercise::split_heads(batch, heads, rows, width)),
        zeros([batch, rows, heads, width])?.transpose(1, 2)?,
        zeros([batch, heads, width, width])?,
    )
}
