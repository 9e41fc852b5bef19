use std::cell::{Cell, RefCell};

use vramlings_engine::prelude::*;
use vramlings_harness::{Lab, State, Verdict};

use super::two_layers;
use crate::exercises::largest_batch as exercise;

const FEATURES: usize = 2048;
const HIDDEN: usize = 16384;
const CLASSES: usize = 16;

type Load<'a> = dyn Fn(usize) -> Result<(Tensor, Tensor)> + 'a;

pub fn check(lab: &Lab) -> Verdict {
    // The model comes without gradients.
    lab.promise(State::Gradients);
    let fitting = lab.size_in_steps("rows that fit", 2048..=4096, 256);
    let first = fitting << lab.size("halvings", 2..=3);
    lab.unit("input of the first attempt", first * FEATURES * 4);
    lab.unit("labels of the first attempt", first * 8);

    // Forward needs two hidden activations, and backward three. So twice `fitting` gets through
    // forward, and fails half-way through backward.
    let capacity = FEATURES * HIDDEN * 4 + 5 * fitting * HIDDEN * 4;
    // With expandable segments, what fits does not depend on what the attempts before have cached.
    let device = lab.device_with(|card| {
        card.backend(Backend::Dry).capacity(capacity).allocator("expandable_segments:True")
    })?;
    let model = two_layers([FEATURES, HIDDEN, CLASSES], &device)?;
    let model_bytes = lab.step("model");
    let batch = |rows, labels| {
        Ok((
            Tensor::randn(&[rows, FEATURES], &device)?.named("x"),
            Tensor::randint(CLASSES, &[labels], &device)?,
        ))
    };

    // Judged as each attempt starts, while whatever is in its way can still be named.
    let attempts = RefCell::new(Vec::new());
    let load = |rows| {
        let left = lab.step(format!("before trying {rows} rows")) - model_bytes;
        let when = format!("before trying {rows} rows, on top of the model");
        attempts.borrow_mut().push(lab.expect_bytes(&when, 0, left));
        batch(rows, rows)
    };
    let (found, usage) =
        lab.measure::<usize>("done", || exercise::largest_batch(&model, &load, first))?;
    attempts.take().into_iter().collect::<Verdict>()?;
    lab.require(
        found == fitting,
        format!("The answer is {found} rows, but the first batch that fits has {fitting}."),
    )?;
    lab.expect_work((2 * 2 * fitting * FEATURES * HIDDEN) as u64, usage)?;
    lab.expect_bytes("at the end, on top of the model", 0, usage.kept)?;

    // Whatever its outcome, a search must leave nothing behind.
    let search = |label: &str, load: &Load, rows| -> Verdict<Result<usize>> {
        let (outcome, usage) = lab
            .measure::<Result<usize>>(label, || Ok(exercise::largest_batch(&model, load, rows)))?;
        lab.expect_bytes(&format!("after a search with {label}"), 0, usage.kept)?;
        Ok(outcome)
    };
    let plain = |rows| batch(rows, rows);
    // This makes every batch too large, but for a single row.
    let only_one = |rows| plain(if rows > 1 { first } else { rows });
    let cases: [(&str, &Load, usize, usize); 3] = [
        ("a first batch that fits", &plain, fitting, fitting),
        ("an odd number of rows", &plain, 2 * fitting + 1, fitting),
        ("room for one row", &only_one, 4, 1),
    ];
    for (label, load, rows, expected) in cases {
        let found = search(label, load, rows)?.map_or("an error".into(), |it| it.to_string());
        lab.require(
            found == expected.to_string(),
            format!("With {label}, a search from {rows} should give {expected}, but gave {found}."),
        )?;
    }

    let loads = Cell::new(0);
    let one_label_too_many = |rows| {
        loads.set(loads.get() + 1);
        batch(rows, rows + 1)
    };
    let outcome = search("wrong labels", &one_label_too_many, fitting)?;
    lab.require(
        loads.get() == 1 && outcome.is_err_and(|error| error.kind() == ErrorKind::Shape),
        "Labels of the wrong shape gave an error, which should have been returned at once.",
    )?;

    // With half as much room left as the weights take, their gradients never fit.
    let spare = capacity - model_bytes * 3 / 2;
    let _neighbour = Tensor::empty(&[spare], DType::U8, &device)?;
    let at_least_one = |rows| match rows {
        0 => Err(Error::new(ErrorKind::Shape, "load", "a batch needs at least one row")),
        _ => batch(rows, rows),
    };
    let outcome = search("no room for one row", &at_least_one, 4)?;
    lab.require(
        outcome.is_err_and(|error| error.kind() == ErrorKind::OutOfMemory),
        "Not even one row fitted, so the out-of-memory error should have been returned.",
    )
}
