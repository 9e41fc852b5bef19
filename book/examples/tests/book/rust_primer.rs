//! The code of `primers/rust.md`.

use std::cell::RefCell;
use std::rc::Rc;

use vramlings_engine::prelude::*;

#[test]
fn examples() -> Result<()> {
    crate::run(&[first, handles, moves, scopes, shadowing, errors, closures, in_place, holders])?;
    crate::run(&[moving, collecting, sharing, signed])
}

// ANCHOR: first
fn first(device: &Device) -> Result<()> {
    let x = Tensor::ones(&[512, 512], device)?;
    assert_eq!(x.shape(), [512, 512]);
    assert_eq!(device.memory_allocated(), MIB);
    Ok(())
}
// ANCHOR_END: first

// ANCHOR: handles
fn handles(device: &Device) -> Result<()> {
    let x = Tensor::ones(&[512, 512], device)?;
    let same = x.clone(); // Python: same = x
    assert_eq!(device.memory_allocated(), MIB);

    drop(x); // Python: del x
    assert_eq!(device.memory_allocated(), MIB); // `same` still holds it

    let twin = same.clone().copy()?; // Python: twin = same.clone()
    assert_eq!(device.memory_allocated(), 2 * MIB);

    drop(same);
    drop(twin);
    assert_eq!(device.memory_allocated(), 0);
    Ok(())
}
// ANCHOR_END: handles

// ANCHOR: moves
fn moves(device: &Device) -> Result<()> {
    let x = Tensor::ones(&[512, 512], device)?;
    let y = x.exp()?; // `x` is used up, and freed
    assert_eq!(device.memory_allocated(), MIB);

    let z = y.clone().exp()?; // only the clone is used up
    assert_eq!(device.memory_allocated(), 2 * MIB);

    let _sum = z.add(&y)?; // `z` is used up, and `y` is only lent
    assert_eq!(device.memory_allocated(), 2 * MIB);
    Ok(())
}
// ANCHOR_END: moves

// ANCHOR: residual
fn residual(x: Tensor) -> Result<Tensor> {
    let y = x.clone().relu()?;
    y.add(x)
}
// ANCHOR_END: residual

#[test]
fn the_mended_residual_works() -> Result<()> {
    let x = Tensor::from_slice(&[-1.0, 2.0], &[2], &crate::sim()?)?;
    assert_eq!(residual(x)?.to_vec()?, [-1.0, 4.0]);
    Ok(())
}

// ANCHOR: scopes
fn scopes(device: &Device) -> Result<()> {
    for step in 0..3 {
        let batch = Tensor::ones(&[512, 512], device)?;
        println!("step {step}: {batch:?}");
        assert_eq!(device.memory_allocated(), MIB);
    } // `batch` is dropped here, each time round
    assert_eq!(device.memory_allocated(), 0);
    Ok(())
}
// ANCHOR_END: scopes

// ANCHOR: shadowing
fn shadowing(device: &Device) -> Result<()> {
    let mut x = Tensor::ones(&[512, 512], device)?;
    x = x.clone().exp()?; // assignment drops the old value
    assert_eq!(device.memory_allocated(), MIB);

    let x = x.exp()?; // a new `x`; the old one was moved into `exp`
    assert_eq!(device.memory_allocated(), MIB);

    let x = x.clone().exp()?; // a new `x`; the old one is hidden, but alive
    assert_eq!(device.memory_allocated(), 2 * MIB);

    drop(x); // only the newest
    assert_eq!(device.memory_allocated(), MIB);
    Ok(())
}
// ANCHOR_END: shadowing

// ANCHOR: errors
fn errors(device: &Device) -> Result<()> {
    let batch = match Tensor::ones(&[100_000, 100_000], device) {
        Ok(large) => large,
        Err(error) if error.kind() == ErrorKind::OutOfMemory => {
            Tensor::ones(&[100, 100], device)? // try a smaller one
        }
        Err(error) => return Err(error), // this line is what `?` does
    };
    assert_eq!(batch.shape(), [100, 100]);
    Ok(())
}
// ANCHOR_END: errors

// ANCHOR: closures
fn closures(device: &Device) -> Result<()> {
    let model = nn::Linear::new(4, 2, device)?;
    let x = Tensor::ones(&[8, 4], device)?;

    let prediction = no_grad(|| {
        let scores = model.forward(x)?;
        scores.softmax(1) // no semicolon: this is the closure's result
    })?;
    assert!(!prediction.requires_grad());
    Ok(())
}
// ANCHOR_END: closures

// ANCHOR: in_place
fn in_place(device: &Device) -> Result<()> {
    let mut total = Tensor::zeros(&[], device)?;
    let same = total.clone();
    total.add_(2.5)?; // Python: total += 2.5
    assert_eq!(same.item()?, 2.5); // every handle sees the change
    Ok(())
}
// ANCHOR_END: in_place

// ANCHOR: holders
struct Log {
    outputs: Vec<Tensor>,            // a list
    state: Option<(Tensor, Tensor)>, // a pair, or None
}

fn holders(device: &Device) -> Result<()> {
    let new = || Tensor::ones(&[512, 512], device);
    let mut log = Log { outputs: Vec::new(), state: Some((new()?, new()?)) };
    log.outputs.push(new()?);
    assert_eq!(device.memory_allocated(), 3 * MIB);

    // `take` moves the pair out, and leaves `None` in its place.
    if let Some((h, c)) = log.state.take() {
        log.outputs.push(h.add(c)?);
    }
    assert_eq!(device.memory_allocated(), 2 * MIB);

    log.outputs.clear();
    assert_eq!(device.memory_allocated(), 0);
    Ok(())
}
// ANCHOR_END: holders

// ANCHOR: moving
fn moving(device: &Device) -> Result<()> {
    let weight = Tensor::ones(&[512, 512], device)?;
    let captured = weight.clone();
    let scale = move |x: Tensor| x.mul(&captured); // `captured` now belongs to `scale`

    drop(weight);
    assert_eq!(device.memory_allocated(), MIB); // the closure still holds it
    drop(scale);
    assert_eq!(device.memory_allocated(), 0);
    Ok(())
}
// ANCHOR_END: moving

// ANCHOR: collecting
fn collecting(device: &Device) -> Result<()> {
    // Python: batches = [torch.ones(rows, 512) for rows in (512, 1024)]
    let batches = [512, 1024]
        .iter()
        .map(|&rows| Tensor::ones(&[rows, 512], device))
        .collect::<Result<Vec<_>>>()?;
    assert_eq!(batches.len(), 2);
    assert_eq!(device.memory_allocated(), 3 * MIB);
    Ok(())
}
// ANCHOR_END: collecting

#[test]
// ANCHOR: pairing
fn pairing() {
    let (rows, columns) = ([2, 3], [10, 100]);
    let mut sizes = Vec::new();
    // Python: for index, (r, c) in enumerate(zip(rows, columns)):
    for (index, (r, c)) in rows.iter().zip(&columns).enumerate() {
        sizes.push((index, r * c));
    }
    assert_eq!(sizes, [(0, 20), (1, 300)]);
}
// ANCHOR_END: pairing

// ANCHOR: sharing
fn sharing(device: &Device) -> Result<()> {
    let seen = Rc::new(RefCell::new(Vec::new()));
    let same_list = seen.clone();
    let hook = move |output: Tensor| same_list.borrow_mut().push(output);

    hook(Tensor::ones(&[512, 512], device)?);
    assert_eq!(seen.borrow().len(), 1);

    drop(seen);
    assert_eq!(device.memory_allocated(), MIB); // the hook owns the list too
    drop(hook);
    assert_eq!(device.memory_allocated(), 0);
    Ok(())
}
// ANCHOR_END: sharing

// ANCHOR: signed
fn signed(device: &Device) -> Result<()> {
    let x = Tensor::ones(&[512, 512], device)?;
    let before = device.memory_allocated() as isize;
    drop(x);
    let change = device.memory_allocated() as isize - before;
    assert_eq!(change, -(MIB as isize));
    Ok(())
}
// ANCHOR_END: signed

// ANCHOR: const_loop
/// The bytes of `layers` activations that halve in size, but never take less than one block.
const fn pyramid_bytes(mut bytes: usize, layers: usize) -> usize {
    let (mut total, mut layer) = (0, 0);
    while layer < layers {
        total += if bytes > 512 { bytes } else { 512 };
        bytes /= 2;
        layer += 1;
    }
    total
}
// ANCHOR_END: const_loop

#[test]
fn the_loop_runs_at_compile_time() {
    assert_eq!(const { pyramid_bytes(1024, 3) }, 1024 + 512 + 512);
}

// ANCHOR: const_fn
/// The bytes of the scores for `samples` samples, in whole batches.
const fn score_bytes(samples: usize, batch: usize, classes: usize) -> usize {
    let batches = samples.div_ceil(batch);
    let one = batch * classes * DType::F32.size();
    batches * one.next_multiple_of(512)
}
// ANCHOR_END: const_fn

#[test]
fn the_prediction_is_what_a_run_measures() -> Result<()> {
    let device = crate::sim()?;
    let batches = (0..100).step_by(32).map(|_| Tensor::zeros(&[32, 10], &device));
    let _scores = batches.collect::<Result<Vec<_>>>()?;
    assert_eq!(device.memory_allocated(), score_bytes(100, 32, 10));
    Ok(())
}

#[test]
// ANCHOR: integers
fn integers() {
    let n: usize = 7;
    assert_eq!(n / 2, 3); // Python: n // 2
    assert_eq!(n.div_ceil(2), 4); // divide, rounding up
    assert_eq!(n.next_multiple_of(512), 512);
    assert_eq!(n as f32 / 2.0, 3.5); // `as` converts
}
// ANCHOR_END: integers
