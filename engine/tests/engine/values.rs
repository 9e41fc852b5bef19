//! Forward against values worked out on paper. Finite differences cannot see a wrong forward.

use std::f32::consts::{E, LN_2};

use vramlings_engine::Conv2dOptions;
use vramlings_engine::prelude::*;

use crate::support::{assert_close, grad_of, sim, vector};

/// 1, 2, 3, … in this shape.
fn counting(shape: &[usize], device: &Device) -> Tensor {
    let values: Vec<f32> = (1..=shape.iter().product()).map(|value: usize| value as f32).collect();
    Tensor::from_slice(&values, shape, device).unwrap()
}

#[test]
fn pointwise() -> Result<()> {
    let device = sim();
    let x = || vector(&[-1.0, 0.0, 1.0], &device);
    assert_close(&x().exp()?, &[1.0 / E, 1.0, E]);
    assert_close(&x().sigmoid()?, &[0.268941, 0.5, 0.731059]);
    assert_close(&x().tanh()?, &[-0.761594, 0.0, 0.761594]);
    assert_close(&x().gelu()?, &[-0.158655, 0.0, 0.841345]);
    assert_close(&x().sub(counting(&[2, 1], &device))?, &[-2.0, -1.0, 0.0, -3.0, -2.0, -1.0]);
    Ok(())
}

#[test]
fn softmax_and_cross_entropy_survive_large_scores() -> Result<()> {
    let device = sim();
    let scores = Tensor::from_slice(&[1000.0, 1000.0, -1000.0, 0.0], &[2, 2], &device)?;
    assert_close(&scores.clone().softmax(1)?, &[0.5, 0.5, 0.0, 1.0]);
    assert_close(&scores.clone().softmax(0)?, &[1.0, 1.0, 0.0, 0.0]);
    let target = Tensor::from_indices(&[0, 1], &[2], &device)?;
    assert_close(&scores.cross_entropy(target)?, &[LN_2 / 2.0]);
    Ok(())
}

#[test]
fn products() -> Result<()> {
    let device = sim();
    let x = |shape| counting(shape, &device);
    assert_close(&x(&[2, 3]).matmul(x(&[3, 2]))?, &[22.0, 28.0, 49.0, 64.0]);
    assert_close(&x(&[2, 1, 2]).matmul(x(&[2, 2, 1]))?, &[5.0, 25.0]);
    assert_close(&x(&[2, 0]).matmul(x(&[0, 1]))?, &[0.0, 0.0]);
    assert_close(&x(&[1, 3]).linear(&x(&[2, 3]), Some(&x(&[2])))?, &[15.0, 34.0]);
    Ok(())
}

#[test]
fn images() -> Result<()> {
    let device = sim();
    let (image, weight) = (counting(&[1, 1, 3, 3], &device), counting(&[1, 1, 2, 2], &device));
    let convolved = |options| image.clone().conv2d(&weight, None, options);
    assert_close(&convolved(Conv2dOptions::new())?, &[37.0, 47.0, 67.0, 77.0]);
    assert_close(&convolved(Conv2dOptions::new().dilation(2))?, &[64.0]);
    assert_close(&convolved(Conv2dOptions::new().stride(2).padding(1))?, &[4.0, 18.0, 36.0, 77.0]);
    assert_close(&image.clone().neg()?.max_pool2d(3, 2, 1)?, &[-1.0, -2.0, -4.0, -5.0]);
    assert_close(&image.upsample_bilinear2d([2, 2])?, &[2.0, 3.5, 6.5, 8.0]);
    Ok(())
}

/// Small whole numbers, whose sums are exact in any order.
fn whole_numbers(shape: &[usize], device: &Device) -> Result<Tensor> {
    Tensor::randint(4, shape, device)?.to_dtype(DType::F32)
}

/// `sim` shares a large product among threads, and does a small one alone.
#[test]
fn a_large_batch_gives_what_its_samples_give_alone() -> Result<()> {
    type Op = fn(Tensor, &Tensor) -> Result<Tensor>;
    let same_size: Op =
        |x, weight| x.conv2d(weight, None, Conv2dOptions::new().padding(weight.shape()[2] / 2));
    let cases: [(Op, &[usize], &[usize]); 3] = [
        (|x, weight| x.matmul(weight), &[131, 517], &[517, 389]),
        (same_size, &[7, 15, 35, 33], &[23, 15, 3, 3]),
        (same_size, &[7, 61, 35, 33], &[53, 61, 1, 1]),
    ];
    let device = sim();
    for (op, x_shape, weight_shape) in cases {
        let x = whole_numbers(x_shape, &device)?.requires_grad_()?;
        let weight = whole_numbers(weight_shape, &device)?.requires_grad_()?;
        let grad = whole_numbers(op(x.clone(), &weight)?.shape(), &device)?;
        let in_batches_of = |size: usize| {
            let mut values = Vec::new();
            for start in (0..x_shape[0]).step_by(size) {
                let y = op(x.clone().narrow(0, start, size)?, &weight)?;
                values.extend(y.to_vec()?);
                y.mul(grad.clone().narrow(0, start, size)?)?.sum()?.backward()?;
            }
            for leaf in [&x, &weight] {
                values.extend(grad_of(leaf));
                leaf.clear_grad();
            }
            Ok::<_, Error>(values)
        };
        assert!(in_batches_of(x_shape[0])? == in_batches_of(1)?, "{x_shape:?}");
    }
    Ok(())
}

/// The same holds for norms, pointwise ops, pooling and sums.
#[test]
fn a_large_image_gives_what_its_channels_give_alone() -> Result<()> {
    let device = sim();
    let images = Tensor::randn(&[5, 13, 96, 96], &device)?;
    let in_groups_of = |size: usize| {
        let mut values = [Vec::new(), Vec::new()];
        for start in (0..13).step_by(size) {
            let x = images.clone().narrow(1, start, size)?.contiguous()?.requires_grad_()?;
            let [mean, variance, weight, bias] = [0.0, 1.0, 2.0, 0.5]
                .map(|value| Tensor::full(&[size], value, DType::F32, &device).unwrap());
            let y = x.clone().batch_norm(&mean, &variance, &weight, &bias, true)?;
            let sums = y.relu()?.max_pool2d(3, 1, 1)?.sum_dim(-1, false)?;
            sums.clone().sum()?.backward()?;
            for (values, tensor) in values.iter_mut().zip([sums, x.grad().unwrap()]) {
                values.extend(tensor.transpose(0, 1)?.to_vec()?);
            }
        }
        Ok::<_, Error>(values)
    };
    assert!(in_groups_of(13)? == in_groups_of(1)?);
    Ok(())
}

#[test]
fn layer_norm() -> Result<()> {
    let device = sim();
    let (weight, bias) = (vector(&[2.0, 3.0], &device), vector(&[0.5, 0.0], &device));
    let x = Tensor::from_slice(&[0.0, 20.0, 50.0, 10.0], &[2, 2], &device)?;
    assert_close(&x.layer_norm(&weight, &bias)?, &[-1.5, 3.0, 2.5, -3.0]);
    Ok(())
}

#[test]
fn the_gates_of_an_lstm_are_input_forget_candidate_output() -> Result<()> {
    let device = sim();
    let one = || Tensor::ones(&[1, 1], &device);
    let (ih, hh) = (counting(&[4, 1], &device), Tensor::full(&[4, 1], -2.5, DType::F32, &device)?);
    let (h, c) = one()?.lstm_cell((one()?, one()?), &ih, &hh)?;
    let sigmoid = |x: f32| 1.0 / (1.0 + (-x).exp());
    let expected = sigmoid(-0.5) + sigmoid(-1.5) * 0.5_f32.tanh();
    assert_close(&c, &[expected]);
    assert_close(&h, &[sigmoid(1.5) * expected.tanh()]);
    Ok(())
}
