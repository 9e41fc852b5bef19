//! What a check gets without asking. Each check here only runs its answer.

use std::process::ExitCode;

use vramlings_engine::prelude::*;
use vramlings_harness::fixtures::two_layers;
use vramlings_harness::{Check, Lab, Lesson, State, Verdict};

fn passes(check: Check) -> bool {
    let exercises = Box::leak(Box::new([("answer", check)]));
    Lesson::new("xx", &[], exercises).test("answer") == ExitCode::SUCCESS
}

fn run(lab: &Lab, answer: fn(&nn::Sequential, Tensor) -> Result<()>) -> Verdict {
    let device = lab.device()?;
    let (model, x) = (two_layers([20, 8, 2], &device)?, Tensor::randn(&[20, 20], &device)?);
    lab.measure("the call", || answer(&model, x)).map(drop)
}

fn freeze(model: &nn::Sequential, is_frozen: bool) -> Result<()> {
    model.parameters().iter().try_for_each(|weight| weight.set_requires_grad(!is_frozen))
}

fn scale(model: &nn::Sequential, factor: f32) -> Result<()> {
    no_grad(|| model.parameters().into_iter().try_for_each(|mut it| it.mul_(factor).map(drop)))
}

#[test]
fn an_answer_that_leaves_all_as_it_was_passes() {
    assert!(passes(|lab| run(lab, |it, x| it.to(&Device::cpu()).and(it.to(x.device())))));
    assert!(passes(|lab| run(lab, |model, x| {
        model.train();
        set_grad_enabled(true);
        model.forward(x)?.sum()?.backward()
    })));
    assert!(passes(|lab| run(lab, |model, x| no_grad(|| model.forward(x)?.relu_()).map(drop))));
    assert!(passes(|lab| run(lab, |model, _| {
        let (was_training, saved) = (model.is_training(), model.state_dict().to(&Device::cpu())?);
        model.eval();
        scale(model, 3.0)?;
        if was_training {
            model.train();
        }
        model.load_state_dict(&saved)
    })));
}

#[test]
fn a_change_to_anything_that_was_given_fails() {
    assert!(!passes(|lab| run(lab, |_, x| x.select(0, 1)?.zero_().map(drop))));
    assert!(!passes(|lab| run(lab, |model, _| scale(model, 1.0001))));
    assert!(!passes(|lab| run(lab, |model, _| freeze(model, true))));
    assert!(!passes(|lab| run(lab, |it, _| it.to_dtype(DType::Bf16).and(it.to_dtype(DType::F32)))));
    assert!(!passes(|lab| run(lab, |model, x| {
        model.load_state_dict(&two_layers([20, 8, 2], x.device())?.state_dict())
    })));
    assert!(!passes(|lab| run(lab, |model, _| {
        model.eval();
        Ok(())
    })));
}

fn turns_grad_mode_on(_: &nn::Sequential, _: Tensor) -> Result<()> {
    set_grad_enabled(true);
    Ok(())
}

#[test]
fn an_answer_that_takes_the_usual_state_for_granted_fails() {
    assert!(!passes(|lab| run(lab, turns_grad_mode_on)));
    assert!(!passes(|lab| run(lab, |model, _| freeze(model, true).and(freeze(model, false)))));
    assert!(!passes(|lab| run(lab, |model, _| {
        model.eval();
        model.train();
        Ok(())
    })));
    assert!(!passes(|lab| run(lab, |model, x| {
        model.zero_grad();
        model.forward(x)?.sum()?.backward()
    })));
}

#[test]
fn a_check_declares_what_its_task_promises_and_allows() {
    assert!(passes(|lab| {
        lab.promise(State::GradMode);
        run(lab, turns_grad_mode_on)
    }));
    assert!(passes(|lab| {
        lab.allow_change(State::Frozen);
        run(lab, |model, _| freeze(model, true))
    }));
    assert!(passes(|lab| {
        let mut x = Tensor::ones(&[2], &lab.device()?)?;
        lab.may_change([&x]);
        lab.measure("in place", || x.mul_(2.0)).map(drop)
    }));
}

#[test]
fn a_tensor_that_is_loaded_during_the_call_is_compared_once_it_is_named() {
    fn loads(lab: &Lab, answer: fn(Tensor) -> Result<()>) -> Verdict {
        let device = lab.device()?;
        let load = || Tensor::ones(&[2], &device).inspect(|it| lab.read_only("the batch", [it]));
        lab.measure("the call", || answer(load()?)).map(drop)
    }
    assert!(passes(|lab| loads(lab, |batch| batch.relu().map(drop))));
    assert!(!passes(|lab| loads(lab, |mut batch| batch.relu_().map(drop))));
}

#[test]
fn an_answer_may_change_what_it_made_in_an_earlier_call() {
    assert!(passes(|lab| {
        let device = lab.device()?;
        let (total, _) = lab.measure::<Tensor>("new", || Tensor::zeros(&[2], &device))?;
        (0..3).try_for_each(|_| lab.measure("add", || total.clone().add_(1.0)).map(drop))
    }));
}

#[test]
fn a_checks_own_expectations_hold_in_another_state_only_if_it_asks() {
    fn needs_grad_mode(lab: &Lab) -> Verdict {
        let x = Tensor::ones(&[2], &lab.device()?)?.requires_grad_()?;
        let (y, _) = lab.measure::<Tensor>("exp", || x.exp())?;
        lab.require(y.requires_grad(), "There is no graph.")
    }
    assert!(passes(needs_grad_mode));
    assert!(!passes(|lab| {
        lab.expect_from_any(State::GradMode);
        needs_grad_mode(lab)
    }));
}

#[test]
fn work_on_the_host_must_be_declared() {
    fn reads(lab: &Lab, allowed: Option<usize>) -> Verdict {
        let x = Tensor::ones(&[1000], &lab.device()?)?;
        let (_, usage) = lab.measure("read", || x.to_vec())?;
        allowed.map_or(Ok(()), |allowed| lab.expect_on_device(allowed, usage))
    }
    assert!(!passes(|lab| reads(lab, None)));
    assert!(passes(|lab| reads(lab, Some(1000))));
}

#[test]
fn sizes_and_counts_take_their_edges() {
    assert!(!passes(|lab| lab.require(lab.size("rows", 1..=1_000_000) != 1, "the least")));
    assert!(!passes(|lab| lab.require(lab.size("rows", 1..=1_000_000) != 1_000_000, "the most")));
    assert!(!passes(|lab| lab.require(lab.count("steps", 5..=9, &[0, 1, 2]) != 2, "the third")));
    assert!(passes(|lab| lab.require(lab.count("steps", 5..=9, &[0, 1]) != 2, "no edge")));
}
