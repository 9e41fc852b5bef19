//! A program runs out of memory while most of the card is free.

use vramlings_engine::prelude::*;
use vramlings_harness::{Program, Trace};

pub const PROGRAMS: &[Program] = &[
    Program::new("broken", "long-lived and short-lived tensors alternate", broken),
    Program::new("fixed", "the long-lived tensors come first", fixed).showing_driver(),
    Program::new("max_split", "the broken program with max_split_size_mb", max_split)
        .showing_driver(),
    Program::new("expandable", "the broken program with expandable segments", expandable)
        .showing_driver(),
    Program::new("lengths", "batches of changing length", lengths).showing_driver(),
    Program::new("longest_first", "the same batches, sorted", longest_first).showing_driver(),
    Program::new("lengths_expandable", "unsorted, with expandable segments", lengths_expandable)
        .showing_driver(),
];

// ANCHOR: card
fn open_card(trace: &Trace, settings: &str) -> Result<Device> {
    trace.device_with(|card| card.capacity(256 * MIB).allocator(settings))
}

#[track_caller] // so that a report names the line that asked for the tensor
fn tensor_of(mib: usize, device: &Device) -> Result<Tensor> {
    Tensor::empty(&[mib, MIB], DType::U8, device)
}
// ANCHOR_END: card

fn job(trace: &Trace, device: &Device) -> Result<()> {
    // ANCHOR: job
    let raw_data = tensor_of(240, device)?;
    drop(raw_data);
    trace.step("prepare the data");

    let (mut activations, mut states) = (Vec::new(), Vec::new());
    for _layer in 0..4 {
        activations.push(tensor_of(40, device)?);
        states.push(tensor_of(20, device)?);
    }
    trace.step("first pass");
    drop(activations);
    trace.step("drop the activations");

    let _larger_batch = tensor_of(60, device)?;
    trace.step("a larger batch");
    // ANCHOR_END: job
    Ok(())
}

fn broken(trace: &Trace) -> Result<()> {
    job(trace, &open_card(trace, "")?)
}

fn fixed(trace: &Trace) -> Result<()> {
    let device = &open_card(trace, "")?;
    let raw_data = tensor_of(240, device)?;
    drop(raw_data);
    trace.step("prepare the data");

    let (mut activations, mut states) = (Vec::new(), Vec::new());
    // ANCHOR: fixed
    for _layer in 0..4 {
        states.push(tensor_of(20, device)?);
    }
    for _layer in 0..4 {
        activations.push(tensor_of(40, device)?);
    }
    // ANCHOR_END: fixed
    trace.step("first pass");
    drop(activations);
    trace.step("drop the activations");

    let _larger_batch = tensor_of(60, device)?;
    trace.step("a larger batch");
    Ok(())
}

fn max_split(trace: &Trace) -> Result<()> {
    // ANCHOR: max_split
    job(trace, &open_card(trace, "max_split_size_mb:128")?)
    // ANCHOR_END: max_split
}

fn expandable(trace: &Trace) -> Result<()> {
    // ANCHOR: expandable
    job(trace, &open_card(trace, "expandable_segments:True")?)
    // ANCHOR_END: expandable
}

// ANCHOR: lengths
const LENGTHS: [usize; 8] = [320, 480, 416, 640, 800, 704, 960, 1120];

fn run_batches(trace: &Trace, device: &Device, lengths: [usize; 8]) -> Result<()> {
    for length in lengths {
        let activation = Tensor::empty(&[16, length, 1024], DType::F32, device)?;
        trace.step(format!("{length} tokens"));
        drop(activation);
    }
    Ok(())
}
// ANCHOR_END: lengths

fn lengths(trace: &Trace) -> Result<()> {
    run_batches(trace, &open_card(trace, "")?, LENGTHS)
}

fn longest_first(trace: &Trace) -> Result<()> {
    let mut lengths = LENGTHS;
    lengths.sort();
    lengths.reverse();
    run_batches(trace, &open_card(trace, "")?, lengths)
}

fn lengths_expandable(trace: &Trace) -> Result<()> {
    run_batches(trace, &open_card(trace, "expandable_segments:True")?, LENGTHS)
}
