//! `autograd::grad`, and gradients of gradients against finite differences.

use vramlings_engine::prelude::*;
use vramlings_engine::{
    Context, Conv2dOptions, Function, autograd, checkpoint, live_graph_nodes, save_on_cpu,
};

use crate::finite_differences::check;
use crate::support::{assert_close, leaf, sim};

fn with_graph() -> BackwardOptions {
    BackwardOptions::new().create_graph(true)
}

/// Checks the gradient of the function that maps the inputs to all of `op`'s gradients.
#[track_caller]
fn check_twice<const N: usize>(shapes: [&[usize]; N], op: impl Fn([Tensor; N]) -> Result<Tensor>) {
    check(shapes, |inputs| {
        let inputs = inputs.map(|x| x.requires_grad_().unwrap());
        // The sine makes the gradient that reaches `op` depend on the inputs too.
        let loss = op(inputs.clone())?.mul(0.5)?.sin()?.sum()?;
        let gradients = autograd::grad(&loss, &inputs.each_ref(), with_graph())?;
        let flat = gradients.into_iter().map(|gradient| gradient.flatten(0, -1));
        Tensor::cat(&flat.collect::<Result<Vec<_>>>()?, 0)
    });
}

#[test]
fn pointwise_ops() {
    let ops = [Tensor::neg, Tensor::exp, Tensor::relu, Tensor::sigmoid, Tensor::tanh, Tensor::gelu];
    for op in ops.into_iter().chain([Tensor::silu, Tensor::sin, Tensor::cos, Tensor::abs]) {
        check_twice([&[2, 3]], |[x]| op(x));
    }
    for op in [Tensor::log, Tensor::sqrt, Tensor::rsqrt] {
        check_twice([&[2, 3]], |[x]| op(x.add(3)?));
    }
    check_twice([&[2, 3]], |[x]| x.pow(3.0)?.div(4)?.clamp(0.0, 10.0));
    check_twice([&[2, 3]], |[x]| x.dropout(0.5));
    check_twice([&[2, 3], &[3]], |[x, y]| x.clone().mul(&y)?.sub(x.div(y.add(3)?)?));
    check_twice([&[3, 3]], |[x]| x.clone().triu(0)?.masked_fill(&x.gt(0)?, 1.0));
}

#[test]
fn reductions_and_losses() {
    for op in [Tensor::sum_dim, Tensor::mean_dim, Tensor::amax, Tensor::logsumexp] {
        check_twice([&[2, 3]], |[x]| op(x, 1, false));
    }
    for op in [Tensor::softmax, Tensor::log_softmax] {
        check_twice([&[3, 2]], |[x]| op(x, 0));
    }
    check_twice([&[2, 3], &[3]], |[x, y]| x.mse_loss(y));
    check_twice([&[3, 4]], |[x]| {
        x.clone().cross_entropy(Tensor::from_indices(&[2, -100, 0], &[3], x.device())?)
    });
}

#[test]
fn products_and_convolutions() {
    let sides: [[&[usize]; 2]; 5] = [
        [&[3], &[3]],
        [&[2, 3], &[3]],
        [&[2, 3], &[3, 2]],
        [&[2, 2, 3], &[3, 2]],
        [&[2, 1, 3], &[2, 3, 2]],
    ];
    for shapes in sides {
        check_twice(shapes, |[x, y]| x.matmul(y));
    }
    check_twice([&[2, 3], &[2, 3], &[2]], |[x, w, b]| x.linear(&w, Some(&b)));
    let plain = Conv2dOptions::new();
    for options in [plain, plain.stride(2).padding(1), plain.dilation(2)] {
        check_twice([&[2, 1, 4, 3], &[2, 1, 2, 2], &[2]], |[x, w, b]| {
            x.conv2d(&w, Some(&b), options)?.div(4)
        });
    }
    check_twice([&[1, 2, 3, 3]], |[x]| x.max_pool2d(2, 1, 0)?.upsample_bilinear2d([3, 4]));
}

#[test]
fn views_indices_and_changes_in_place() {
    let ids = |x: &Tensor| Tensor::from_indices(&[2, 0, 2], &[3], x.device());
    check_twice([&[3, 2]], |[x]| x.clone().index_select(0, &ids(&x)?));
    check_twice([&[3, 2]], |[x]| ids(&x)?.embedding(&x));
    check_twice([&[3]], |[x]| x.clone().gather(0, &ids(&x)?));
    check_twice([&[3, 4]], |[x]| x.narrow(1, 1, 2)?.select(0, 2)?.expand(&[2, 2])?.t());
    check_twice([&[2, 4]], |[x]| Tensor::stack(&x.chunk(2, 1)?, 0)?.repeat_interleave(2, 1));
    check_twice([&[2, 3], &[3]], |[x, y]| {
        let whole = x.copy()?;
        let mut row = whole.clone().select(0, 1)?;
        row.mul_(&y)?;
        row.relu_()?;
        whole.add(row)
    });
}

struct Exp;

impl Function for Exp {
    const NAME: &str = "OwnExpBackward";

    fn forward(&self, context: &mut Context, inputs: &[Tensor]) -> Result<Tensor> {
        let out = inputs[0].clone().exp()?;
        context.save_for_backward(&out);
        Ok(out)
    }

    fn backward(&self, context: &Context, grad: Tensor) -> Result<Vec<Option<Tensor>>> {
        Ok(vec![Some(grad.mul(&context.saved_tensors()[0])?)])
    }
}

#[test]
fn saved_tensors_join_the_graph_again_wherever_they_were_kept() {
    check_twice([&[2, 3]], |[x]| Exp.apply(&[&x]));
    check_twice([&[2, 3]], |[x]| save_on_cpu(|| x.clone().tanh()?.mul(&x)));
    check_twice([&[2, 3]], |[x]| checkpoint(|x| x[0].clone().tanh()?.mul(&x[0]), &[&x]));
}

#[test]
fn an_op_with_no_second_derivative_says_so_by_name() -> Result<()> {
    let device = sim();
    let ones = || Tensor::ones(&[3], &device).unwrap();
    type Norm<'a> = &'a dyn Fn(Tensor) -> Result<Tensor>;
    let norms: [(&str, Norm); 3] = [
        ("layer_norm", &|x| x.layer_norm(&ones(), &ones())),
        ("rms_norm", &|x| x.rms_norm(&ones(), 1e-6)),
        ("batch_norm", &|x| x.batch_norm(&ones(), &ones(), &ones(), &ones(), true)),
    ];
    for (name, norm) in norms {
        let x = Tensor::randn(&[2, 3], &device)?.requires_grad_()?;
        let slope = autograd::grad(&norm(x.clone())?.sum()?, &[&x], with_graph())?.remove(0);
        let error = slope.sum()?.backward().unwrap_err();
        assert_eq!(error.kind(), ErrorKind::NotImplemented);
        assert!(error.message().ends_with(&format!("{name} has no second derivative")), "{error}");
    }
    Ok(())
}

#[test]
fn grad_runs_only_the_nodes_between_the_output_and_the_inputs() -> Result<()> {
    let device = sim();
    let (x, weight) = (leaf(&[1.0, 2.0], &device), leaf(&[3.0, 4.0], &device));
    let hidden = x.clone().pow(2.0)?;
    let loss = hidden.clone().mul(&weight)?.sum()?;
    let gradients = autograd::grad(&loss, &[&hidden, &hidden], BackwardOptions::new())?;
    gradients.iter().for_each(|gradient| assert_close(gradient, &[3.0, 4.0]));
    assert!(x.grad().is_none() && weight.grad().is_none() && !gradients[0].requires_grad());
    // `pow` did not run, so it still has its input, but `mul` has freed what it saved.
    hidden.sum()?.backward()?;
    assert_eq!(loss.backward().unwrap_err().kind(), ErrorKind::GraphFreed);
    Ok(())
}

#[test]
fn backward_with_create_graph_adds_up_and_clear_grad_ends_the_cycle() -> Result<()> {
    let (device, nodes) = (sim(), live_graph_nodes());
    let x = leaf(&[2.0], &device);
    for _ in 0..2 {
        x.clone().pow(3.0)?.backward_with(with_graph())?;
    }
    let slope = x.grad().unwrap();
    assert_close(&slope, &[24.0]);
    assert_close(&autograd::grad(&slope, &[&x], BackwardOptions::new())?[0], &[24.0]);
    x.clear_grad();
    drop((x, slope));
    assert_eq!((device.memory_allocated(), live_graph_nodes()), (0, nodes));
    Ok(())
}
