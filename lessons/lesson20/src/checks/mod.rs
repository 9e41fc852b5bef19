//! One check for each exercise. They run against every answer, right or wrong.

vramlings_harness::exercises![rank_bytes, load_shards, gather_again, clip_shards, shard_momentum];

use vramlings_engine::prelude::*;
use vramlings_harness::{Lab, Usage, Verdict};

use crate::group::Group;

/// A tensor as plain numbers, which every rank's thread can read.
#[derive(Clone)]
struct Plain {
    shape: Vec<usize>,
    values: Vec<f32>,
}

impl Plain {
    fn of(tensor: &Tensor) -> Result<Plain> {
        Ok(Plain { shape: tensor.shape().to_vec(), values: tensor.to_vec()? })
    }

    fn random(shape: &[usize], scale: f32, device: &Device) -> Result<Plain> {
        Plain::of(&Tensor::randn(shape, device)?.mul(scale)?)
    }

    fn on(&self, device: &Device) -> Result<Tensor> {
        Tensor::from_slice(&self.values, &self.shape, device)
    }

    /// The rows that belong to this rank.
    fn shard(&self, rank: usize, ranks: usize) -> Plain {
        let (mut shape, count) = (self.shape.clone(), self.values.len() / ranks);
        shape[0] /= ranks;
        Plain { shape, values: self.values[rank * count..][..count].to_vec() }
    }
}

/// Makes a rank's arguments.
type Prepare<'a> = dyn Fn(&Group, &Device) -> Result<Vec<Tensor>> + Sync + 'a;
/// Calls the exercise.
type Run<'a, Output> = dyn Fn(&Group, &Device, &mut [Tensor]) -> Result<Output> + Sync + 'a;
/// Reads the results that will be compared.
type Read<'a, Output> = dyn Fn(&[Tensor], &Output) -> Result<Vec<Plain>> + Sync + 'a;

/// The three parts of a check that every rank goes through.
struct Job<'a, Output> {
    prepare: &'a Prepare<'a>,
    run: &'a Run<'a, Output>,
    read: &'a Read<'a, Output>,
    /// Whether the task is to change the arguments.
    works_in_place: bool,
}

/// What a job did. The measured rank's tensors stay alive, so that a failure can name holders.
struct Outcome<Output> {
    _arguments: Vec<Tensor>,
    output: Output,
    usage: Usage,
    /// For each rank, what the job read.
    results: Vec<Vec<Plain>>,
}

impl<Output> Job<'_, Output> {
    /// One rank, drawn by chance, runs on the lab's device and is measured. The others run on `sim`.
    fn run_on(&self, ranks: usize, lab: &Lab, device: &Device) -> Verdict<Outcome<Output>> {
        let measured = lab.size("measured rank", 0..=ranks - 1);
        let own = |group: &Group| -> Verdict<Outcome<Output>> {
            let mut arguments = (self.prepare)(group, device)?;
            if self.works_in_place {
                lab.may_change(&arguments);
            }
            lab.step("arguments");
            let (output, usage) =
                lab.measure::<Output>("afterwards", || (self.run)(group, device, &mut arguments))?;
            lab.expect_on_device(group.values_sent(), usage)?;
            let results = vec![(self.read)(&arguments, &output)?];
            Ok(Outcome { _arguments: arguments, output, usage, results })
        };
        let (prepare, run, read) = (self.prepare, self.run, self.read);
        let other = |group: &Group| {
            let device = Device::builder().backend(Backend::Sim).open()?;
            let mut arguments = prepare(group, &device)?;
            let output = run(group, &device, &mut arguments)?;
            read(&arguments, &output)
        };
        let (outcome, others) = Group::launch(ranks, measured, own, other);
        let mut outcome = outcome?;
        for (rank, result) in (0..ranks).filter(|&rank| rank != measured).zip(others) {
            match result {
                Ok(result) => outcome.results.insert(rank, result),
                Err(error) => lab.require(false, format!("Rank {rank} failed: {error}."))?,
            }
        }
        Ok(outcome)
    }
}

/// [`Lab::expect_values`], or [`Lab::expect_exactly`].
type Compare = fn(&Lab, &str, &[f32], &[f32]) -> Verdict;

/// `what` is a plural, such as "the gradients".
fn expect_on_rank(
    lab: &Lab,
    compare: Compare,
    rank: usize,
    what: &str,
    expected: &[Plain],
    actual: &[Plain],
) -> Verdict {
    let shapes = |all: &[Plain]| all.iter().map(|each| each.shape.clone()).collect::<Vec<_>>();
    let (wanted, given) = (shapes(expected), shapes(actual));
    lab.require(
        wanted == given,
        format!("On rank {rank}, {what} have the shapes {given:?}, and should have {wanted:?}."),
    )?;
    let what = format!("{what} of rank {rank}");
    expected.iter().zip(actual).try_for_each(|(a, b)| compare(lab, &what, &a.values, &b.values))
}

fn read_all(tensors: &[Tensor]) -> Result<Vec<Plain>> {
    tensors.iter().map(Plain::of).collect()
}

fn shards_of(wholes: &[Plain], rank: usize, ranks: usize) -> Vec<Plain> {
    wholes.iter().map(|whole| whole.shard(rank, ranks)).collect()
}

fn all_on(device: &Device, tensors: &[Plain]) -> Result<Vec<Tensor>> {
    tensors.iter().map(|tensor| tensor.on(device)).collect()
}
