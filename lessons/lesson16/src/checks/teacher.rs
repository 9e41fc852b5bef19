use vramlings_engine::autocast;
use vramlings_engine::prelude::*;
use vramlings_harness::{Lab, State, Verdict, gradients, take_gradients};

use super::{TOLERANCE, TypeProbe, expect_f32_weights, square_layer};
use crate::exercises::teacher as exercise;

const CLASSES: usize = 8;

pub fn check(lab: &Lab) -> Verdict {
    lab.set_tolerance(TOLERANCE);
    // The teacher may come in eval mode, and must then stay in it.
    lab.expect_from_any(State::TrainingMode);
    let device = lab.device()?;
    let batch = lab.size("batch", 4..=6);
    let width = lab.size("width", 56..=72);
    let cast_bytes = lab.unit("16-bit weight", width * width * 2);

    let (in_teacher, in_student) = (TypeProbe::default(), TypeProbe::default());
    let mut teacher = nn::Sequential::new();
    for _ in 0..10 {
        teacher = teacher.then(square_layer(width, &device)?).then(nn::Tanh);
    }
    // This dropout drops nothing. It is there so that the teacher has a mode for `eval` to change.
    let teacher = teacher
        .then(nn::Dropout::new(0.0))
        .then(nn::Linear::without_bias(width, CLASSES, &device)?)
        .then(in_teacher.clone());
    let student = nn::Sequential::new()
        .then(nn::Linear::new(width, CLASSES, &device)?)
        .then(in_student.clone());
    let x = Tensor::randn(&[batch, width], &device)?.mul(lab.input_scale(200))?;

    let watch = device.watch();
    let expected = autocast(DType::Bf16, || {
        let target = no_grad(|| teacher.forward(x.clone())?.softmax(-1))?;
        student.forward(x.clone())?.log_softmax(-1)?.mul(target)?.mean()?.neg()
    })?;
    let flops = watch.flops();
    expected.backward()?;
    let expected_gradients = take_gradients(&student.parameters())?;
    lab.read_only("the batch", [&x]);
    lab.read_only("the student's weights", student.parameters());
    lab.read_only("the teacher's weights", teacher.parameters());
    lab.step("models and batch");

    let (loss, usage) =
        lab.measure::<Tensor>("forward", || exercise::imitation_loss(&student, &teacher, &x))?;
    lab.expect_peak("on top of the arguments", 3 * cast_bytes, usage.peak)?;
    in_teacher.expect(lab, "The teacher", DType::Bf16)?;
    in_student.expect(lab, "The student", DType::Bf16)?;
    expect_f32_weights(lab, &teacher)?;
    expect_f32_weights(lab, &student)?;
    lab.expect_tensor("the losses", &expected, &loss)?;
    lab.expect_work(flops, usage)?;

    lab.measure("backward", || loss.backward())?;
    lab.require(gradients(&teacher)?.is_empty(), "The teacher got gradients from this loss.")?;
    lab.expect_values("the gradients", &expected_gradients, &take_gradients(&student.parameters())?)
}
