//! One block of a Llama: attention, and then an MLP. Each has a norm before it and a residual
//! connection around it.
//!
//! A `clone` of a tensor that is not used again keeps it for as long as Python's variable does.

use vramlings_engine::AttentionOptions;
use vramlings_engine::prelude::*;

use super::config::{LlamaConfig, MAX_SHARED_HEAD_DIM};
use super::layers::{Adaptable, Factory, RmsNorm};
use super::rotary::Rotation;

/// What a block needs to know about the tokens' positions.
#[derive(Clone)]
pub(super) struct Positions {
    pub rotation: Rotation,
    /// True where a token may look. Without one, it looks at itself and all before it.
    pub mask: Option<Tensor>,
    /// Hugging Face passes these on unused, so a checkpoint keeps them.
    pub _ids: Tensor,
}

/// Follows `LlamaDecoderLayer`.
#[derive(Clone, Debug)]
pub(super) struct Block {
    attention: Attention,
    mlp: Mlp,
    attention_norm: RmsNorm,
    mlp_norm: RmsNorm,
}

impl Block {
    pub fn new(config: &LlamaConfig, make: Factory) -> Result<Block> {
        Ok(Block {
            attention: Attention::new(config, make)?,
            mlp: Mlp::new(config, make)?,
            attention_norm: make.norm(config.hidden_size, config.rms_norm_eps)?,
            mlp_norm: make.norm(config.hidden_size, config.rms_norm_eps)?,
        })
    }

    /// In the order of [`Llama::LINEAR_LAYERS`](super::Llama::LINEAR_LAYERS).
    pub fn linear_layers(&mut self) -> [&mut Adaptable; 7] {
        let (Attention { query, key, value, output, .. }, Mlp { gate, up, down }) =
            (&mut self.attention, &mut self.mlp);
        [query, key, value, output, gate, up, down]
    }

    pub fn forward(&self, x: &Tensor, positions: &Positions) -> Result<Tensor> {
        let normed = self.attention_norm.forward(x.clone())?.named("normed");
        let attended = self.attention.forward(&normed, positions)?;
        drop(normed);
        let x = x.clone().add(attended)?;
        let change = self.mlp.forward(self.mlp_norm.forward(x.clone())?)?;
        Ok(x.add(change)?.named("hidden_states"))
    }
}

impl Module for Block {
    fn parts(&self) -> nn::Parts {
        nn::Parts::new()
            .child("self_attn", &self.attention)
            .child("mlp", &self.mlp)
            .child("input_layernorm", &self.attention_norm)
            .child("post_attention_layernorm", &self.mlp_norm)
    }
}

/// Follows `LlamaAttention` and `sdpa_attention_forward`.
#[derive(Clone, Debug)]
struct Attention {
    head_dim: usize,
    query: Adaptable,
    key: Adaptable,
    value: Adaptable,
    output: Adaptable,
    /// Qwen3 has a norm for each head of the queries, and one for the keys.
    query_norm: Option<RmsNorm>,
    key_norm: Option<RmsNorm>,
}

impl Attention {
    fn new(config: &LlamaConfig, make: Factory) -> Result<Attention> {
        let LlamaConfig { hidden_size, heads, key_value_heads, head_dim, .. } = *config;
        let project =
            |heads| make.adaptable(hidden_size, heads * head_dim, config.query_key_value_bias);
        let norm =
            || config.query_key_norms.then(|| make.norm(head_dim, config.rms_norm_eps)).transpose();
        Ok(Attention {
            head_dim,
            query: project(heads)?,
            key: project(key_value_heads)?,
            value: project(key_value_heads)?,
            output: make.adaptable(heads * head_dim, hidden_size, config.output_bias)?,
            query_norm: norm()?,
            key_norm: norm()?,
        })
    }

    fn forward(&self, x: &Tensor, positions: &Positions) -> Result<Tensor> {
        let (batch, tokens) = (x.shape()[0], x.shape()[1]);
        let by_head = |layer: &dyn Layer, norm: &Option<RmsNorm>| {
            let flat = layer.forward(x.clone())?;
            let heads = flat.shape()[2] / self.head_dim;
            let split = flat.reshape(&[batch, tokens, heads, self.head_dim])?;
            match norm {
                Some(norm) => norm.forward(split)?.transpose(1, 2),
                None => split.transpose(1, 2),
            }
        };
        let (mut query, mut key) =
            (by_head(&self.query, &self.query_norm)?, by_head(&self.key, &self.key_norm)?);
        let value = by_head(&self.value, &None)?;
        (query, key) = (positions.rotation.apply(&query)?, positions.rotation.apply(&key)?);
        let mixed = attend(&query, &key, &value, positions.mask.as_ref())?;
        let features = query.shape()[1] * self.head_dim;
        self.output.forward(mixed.reshape(&[batch, tokens, features])?)
    }
}

/// From `[batch, heads, tokens, head_dim]` to `[batch, tokens, heads, head_dim]`.
fn attend(query: &Tensor, key: &Tensor, value: &Tensor, mask: Option<&Tensor>) -> Result<Tensor> {
    let [_, heads, tokens, head_dim] = sizes(query);
    // No fused kernel shares keys under a mask, so Hugging Face copies them for each head then.
    let is_shared = mask.is_none() && head_dim <= MAX_SHARED_HEAD_DIM;
    let spread = |x: &Tensor| if is_shared { Ok(x.clone()) } else { repeat_heads(x, heads) };
    let (key, value) = (spread(key)?, spread(value)?);
    let options = match mask {
        Some(mask) => AttentionOptions::new().mask(mask),
        None => AttentionOptions::new().causal(tokens > 1),
    };
    query.clone().scaled_dot_product_attention(&key, &value, options)?.transpose(1, 2)?.contiguous()
}

/// Follows `repeat_kv`.
fn repeat_heads(x: &Tensor, heads: usize) -> Result<Tensor> {
    let [batch, own_heads, tokens, head_dim] = sizes(x);
    if own_heads == heads {
        return Ok(x.clone());
    }
    let repeated =
        x.clone().unsqueeze(2)?.expand(&[batch, own_heads, heads / own_heads, tokens, head_dim])?;
    repeated.reshape(&[batch, heads, tokens, head_dim])
}

fn sizes(x: &Tensor) -> [usize; 4] {
    std::array::from_fn(|dim| x.shape()[dim])
}

impl Module for Attention {
    fn parts(&self) -> nn::Parts {
        let parts = nn::Parts::new()
            .child("q_proj", &self.query)
            .child("k_proj", &self.key)
            .child("v_proj", &self.value)
            .child("o_proj", &self.output);
        match (&self.query_norm, &self.key_norm) {
            (Some(query), Some(key)) => parts.child("q_norm", query).child("k_norm", key),
            _ => parts,
        }
    }
}

/// Follows `LlamaMLP`.
#[derive(Clone, Debug)]
struct Mlp {
    gate: Adaptable,
    up: Adaptable,
    down: Adaptable,
}

impl Mlp {
    fn new(config: &LlamaConfig, make: Factory) -> Result<Mlp> {
        let LlamaConfig { hidden_size, intermediate_size, mlp_bias, .. } = *config;
        Ok(Mlp {
            gate: make.adaptable(hidden_size, intermediate_size, mlp_bias)?,
            up: make.adaptable(hidden_size, intermediate_size, mlp_bias)?,
            down: make.adaptable(intermediate_size, hidden_size, mlp_bias)?,
        })
    }
}

impl Module for Mlp {
    fn parts(&self) -> nn::Parts {
        nn::Parts::new()
            .child("gate_proj", &self.gate)
            .child("up_proj", &self.up)
            .child("down_proj", &self.down)
    }
}

impl Layer for Mlp {
    fn forward(&self, x: Tensor) -> Result<Tensor> {
        let gated = self.gate.forward(x.clone())?.silu()?.mul(self.up.forward(x.clone())?)?;
        self.down.forward(gated)
    }
}
