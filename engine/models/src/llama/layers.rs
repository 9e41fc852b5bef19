//! The small layers of a Llama: the linear layer with its LoRA adapter, and the norm.

use vramlings_engine::prelude::*;

/// The deviation of Hugging Face's initial weights.
const INITIALIZER_RANGE: f32 = 0.02;
/// peft's default `lora_alpha`. An adapter's output is multiplied by this over its rank.
const LORA_ALPHA: f32 = 8.0;

/// Makes weights directly in their type, as `from_config` does.
#[derive(Clone, Copy)]
pub(super) struct Factory<'a> {
    pub dtype: DType,
    pub device: &'a Device,
}

impl Factory<'_> {
    pub fn matrix(self, rows: usize, columns: usize) -> Result<nn::Parameter> {
        nn::Parameter::normal(&[rows, columns], INITIALIZER_RANGE, self.dtype, self.device)
    }

    pub fn linear(self, inputs: usize, outputs: usize, bias: bool) -> Result<nn::Linear> {
        let weight = self.matrix(outputs, inputs)?;
        Ok(nn::Linear::from_parameters(weight, bias.then(|| self.full(outputs, 0.0)).transpose()?))
    }

    pub fn adaptable(self, inputs: usize, outputs: usize, bias: bool) -> Result<Adaptable> {
        Ok(Adaptable { base: self.linear(inputs, outputs, bias)?, adapter: None })
    }

    pub fn norm(self, features: usize, eps: f32) -> Result<RmsNorm> {
        Ok(RmsNorm { weight: self.full(features, 1.0)?, eps })
    }

    fn full(self, size: usize, value: f64) -> Result<nn::Parameter> {
        nn::Parameter::new(Tensor::full(&[size], value, self.dtype, self.device)?)
    }
}

/// Follows `LlamaRMSNorm`, which is written out in `f32`. It saves more than `nn::RmsNorm` does.
#[derive(Clone, Debug)]
pub(super) struct RmsNorm {
    weight: nn::Parameter,
    eps: f32,
}

impl Module for RmsNorm {
    fn parts(&self) -> nn::Parts {
        nn::Parts::new().parameter("weight", &self.weight)
    }
}

impl Layer for RmsNorm {
    fn forward(&self, x: Tensor) -> Result<Tensor> {
        let widened = x.clone().to_dtype(DType::F32)?;
        let variance = widened.clone().pow(2.0)?.mean_dim(-1, true)?;
        let normed = widened.mul(variance.clone().add(self.eps)?.rsqrt()?)?;
        self.weight.get().mul(normed.clone().to_dtype(x.dtype())?)
    }
}

/// A linear layer that may have a low-rank adapter beside it. Follows peft's `lora.Linear`.
#[derive(Clone, Debug)]
pub(super) struct Adaptable {
    base: nn::Linear,
    /// The first goes down to the rank, and the second up again.
    adapter: Option<[nn::Linear; 2]>,
}

impl Adaptable {
    /// Adds an adapter in the layer's own type. It changes no output until it is trained.
    pub fn adapt(&mut self, rank: usize) -> Result<()> {
        let base = self.base.weight.get();
        let (outputs, inputs, dtype, device) =
            (base.shape()[0], base.shape()[1], base.dtype(), base.device());
        // The same variance as the uniform numbers that a new `Linear` has.
        let down = nn::Parameter::normal(
            &[rank, inputs],
            (3.0 * inputs as f32).powf(-0.5),
            dtype,
            device,
        )?;
        let up = nn::Parameter::new(Tensor::full(&[outputs, rank], 0.0, dtype, device)?)?;
        self.adapter = Some([down, up].map(|weight| nn::Linear::from_parameters(weight, None)));
        Ok(())
    }

    /// peft trains adapters in `f32`, whatever the model's type.
    pub fn widen_adapter(&self) -> Result<()> {
        self.adapter.iter().flatten().try_for_each(|half| half.to_dtype(DType::F32))
    }
}

impl Module for Adaptable {
    fn parts(&self) -> nn::Parts {
        match &self.adapter {
            None => self.base.parts(),
            Some([down, up]) => nn::Parts::new()
                .child("base_layer", &self.base)
                .child("lora_A", down)
                .child("lora_B", up),
        }
    }
}

impl Layer for Adaptable {
    fn forward(&self, x: Tensor) -> Result<Tensor> {
        let out = self.base.forward(x.clone())?;
        let Some([down, up]) = &self.adapter else { return Ok(out) };
        let out = out.named("base_output");
        let (dtype, weight) = (out.dtype(), down.weight.get());
        // In Python, the caller keeps `x` until the layer returns.
        let widened = x.clone().to_dtype(weight.dtype())?.named("widened");
        let change = up
            .forward(down.forward(widened.clone())?.named("low_rank"))?
            .mul(LORA_ALPHA / weight.shape()[0] as f32)?;
        out.add(change)?.to_dtype(dtype)
    }
}
