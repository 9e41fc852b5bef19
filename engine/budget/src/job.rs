//! A training job, and two steps of it on `dry`. The second is typical, because the optimizer has
//! its state by then.

use anyhow::bail;
use vramlings_engine::explain::Explanation;
use vramlings_engine::optim::Implementation;
use vramlings_engine::prelude::*;
use vramlings_engine::{Card, autocast};
use vramlings_models::{Llama, LlamaConfig};

pub const MAX_BATCH: usize = 1 << 20;
/// The capacity of the largest device that the engine opens.
pub const MAX_MEMORY: usize = 1 << 50;

#[derive(Clone, Copy, PartialEq)]
pub struct Job<'a> {
    pub config: &'a LlamaConfig,
    pub batch: usize,
    pub tokens: usize,
    pub dtype: DType,
    pub autocast: bool,
    pub checkpoint: bool,
    pub lora: Option<Lora<'a>>,
    pub fused: bool,
    pub loss_chunks: Option<usize>,
    pub card: Card,
}

#[derive(Clone, Copy, PartialEq)]
pub struct Lora<'a> {
    pub rank: usize,
    pub targets: &'a [&'a str],
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Phase {
    Forward,
    Backward,
    Update,
}

/// What a job takes on a card that never runs out.
#[derive(Clone, Copy)]
pub struct Usage {
    /// The most that is allocated at once in the second step.
    pub peak: usize,
    /// The first phase that reaches the peak.
    pub phase: Phase,
    /// The most that is reserved at once, from the start.
    pub reserved: usize,
    pub weights: usize,
    pub trained_weights: usize,
}

impl Job<'_> {
    /// The type in which products and attention are computed.
    pub fn compute_dtype(&self) -> DType {
        if self.autocast { DType::Bf16 } else { self.dtype }
    }

    /// Follows `torch.cuda.is_bf16_supported(including_emulation=False)`.
    pub fn has_native_bf16(&self) -> bool {
        self.card.compute_capability.0 >= 8
    }

    pub fn measure(&self) -> anyhow::Result<Usage> {
        match self.measure_within(MAX_MEMORY, "")? {
            Some(usage) => Ok(usage),
            None => bail!("this job needs more than 1 PiB, which is the most that can be counted"),
        }
    }

    /// `None` if it runs out of `memory` under these allocator settings.
    pub fn measure_within(&self, memory: usize, allocator: &str) -> Result<Option<Usage>> {
        let attempt = || {
            let mut training = Training::start(self, memory, allocator)?;
            training.step()?;
            training.step()
        };
        match attempt() {
            Err(error) if matches!(error.kind(), ErrorKind::OutOfMemory | ErrorKind::Overflow) => {
                Ok(None)
            }
            outcome => outcome.map(Some),
        }
    }

    /// Runs the job again, and explains the moment at which it reaches `peak`.
    pub fn explain(&self, peak: usize) -> Result<Option<Explanation>> {
        let mut training = Training::start(self, MAX_MEMORY, "")?;
        training.step()?;
        let (outcome, explanation) = training.device.clone().explain_at(peak, || training.step());
        outcome.map(|_| explanation)
    }
}

/// The variables of a plain training loop.
struct Training<'a> {
    job: &'a Job<'a>,
    device: Device,
    model: Llama,
    optimizer: optim::AdamW,
    ids: Tensor,
    /// As in Python, the last loss lives until the next one takes its name.
    loss: Option<Tensor>,
    reserved: usize,
}

impl<'a> Training<'a> {
    fn start(job: &'a Job, memory: usize, allocator: &str) -> Result<Training<'a>> {
        let builder = Device::builder().backend(Backend::Dry).card(job.card);
        let device = builder.capacity(memory).allocator(allocator).open()?;
        let mut model = Llama::new(job.config, job.dtype, &device)?;
        if job.checkpoint {
            model = model.with_checkpoints();
        }
        if let Some(Lora { rank, targets }) = job.lora {
            model = model.with_lora_on(rank, targets)?;
        }
        let trained = model.parameters().into_iter().filter(Tensor::requires_grad).collect();
        let implementation =
            if job.fused { Implementation::Fused } else { Implementation::Foreach };
        let optimizer = optim::AdamW::new(trained, 1e-3)?.implementation(implementation);
        let ids = Tensor::randint(job.config.vocab_size(), &[job.batch, job.tokens], &device)?;
        let reserved = device.memory_reserved();
        Ok(Training { job, device, model, optimizer, ids, loss: None, reserved })
    }

    fn step(&mut self) -> Result<Usage> {
        let mut highest = (0, Phase::Forward);
        for phase in [Phase::Forward, Phase::Backward, Phase::Update] {
            self.device.reset_peak_memory_stats();
            self.run(phase)?;
            let stats = self.device.memory_stats();
            self.reserved = self.reserved.max(stats.peak_reserved);
            if stats.peak_allocated > highest.0 {
                highest = (stats.peak_allocated, phase);
            }
        }
        let count = |weights: &[Tensor]| weights.iter().map(Tensor::numel).sum();
        Ok(Usage {
            peak: highest.0,
            phase: highest.1,
            reserved: self.reserved,
            weights: count(&self.model.parameters()),
            trained_weights: count(self.optimizer.parameters()),
        })
    }

    fn run(&mut self, phase: Phase) -> Result<()> {
        let loss = || match self.job.loss_chunks {
            Some(chunks) => self.model.loss_in_chunks(&self.ids, &self.ids, chunks),
            None => self.model.loss(&self.ids, &self.ids),
        };
        match phase {
            Phase::Forward if self.job.autocast => self.loss = Some(autocast(DType::Bf16, loss)?),
            Phase::Forward => self.loss = Some(loss()?),
            Phase::Backward => self.loss.iter().try_for_each(Tensor::backward)?,
            Phase::Update => {
                self.optimizer.step()?;
                self.optimizer.zero_grad();
            }
        }
        Ok(())
    }
}
