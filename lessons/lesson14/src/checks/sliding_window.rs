use vramlings_engine::prelude::*;
use vramlings_harness::{Lab, State, Verdict};

use crate::exercises::sliding_window as exercise;

pub fn check(lab: &Lab) -> Verdict {
    lab.expect_from_any(State::GradMode);
    let device = lab.device()?;
    let window = lab.size("window", 32..=44);
    let width = lab.size_in_steps("width", 128..=256, 128);
    let keys_bytes = lab.unit("cache", window * width * 4);
    let token_bytes = lab.unit("token", width * 4);
    // Enough tokens to replace the whole window twice.
    let total = 3 * window + 3;
    let sequence = || Tensor::randn(&[total, width], &device)?.mul(0.3)?.cpu();
    let (keys, values, queries) = (sequence()?, sequence()?, sequence()?.mul(lab.input_scale(60))?);
    let load = |all: &Tensor, start, rows| all.clone().narrow(0, start, rows)?.to(&device);

    let token =
        |all: &Tensor, at| load(all, at, 1).inspect(|token| lab.read_only("a token", [token]));
    let open = |keys: Tensor, values: Tensor| {
        lab.may_change([&keys, &values]);
        lab.measure::<exercise::Window>("prompt", || exercise::Window::new(keys, values))
    };
    let (mut cache, _) = open(load(&keys, 0, window)?, load(&values, 0, window)?)?;
    for at in window..total {
        let (key, value, query) = (token(&keys, at)?, token(&values, at)?, token(&queries, at)?);
        let watch = device.watch();
        let (answer, usage) = lab.measure::<Tensor>(format!("token {at}"), || {
            cache.push(key, value)?;
            cache.attend(query)
        })?;
        lab.require(watch.reads() == 0, "Something was copied to the host for a token.")?;
        let recent = |all: &Tensor| all.clone().narrow(0, at + 1 - window, window);
        let scores = queries.clone().narrow(0, at, 1)?.matmul(recent(&keys)?.t()?)?;
        let expected = scores.softmax(-1)?.matmul(recent(&values)?)?;
        lab.expect_tensor("the answers", &expected.to(&device)?, &answer)?;
        drop(answer);
        lab.expect_work((4 * window * width) as u64, usage)?;
        lab.expect_peak("that one token adds", keys_bytes / 4, 3 * token_bytes + usage.peak)?;
        lab.expect_bytes("between two tokens", 2 * keys_bytes, device.memory_allocated())?;
    }

    // Shifting rows in place takes no room. A second handle to the prompt's keys shows it.
    let prompt = load(&keys, 0, window)?;
    let (mut cache, _) = open(prompt.clone(), load(&values, 0, window)?)?;
    let before = prompt.to_vec()?;
    let (key, value) = (token(&keys, window)?, token(&values, window)?);
    let ((), usage) = lab.measure("one push", || cache.push(key, value))?;
    let after = prompt.to_vec()?;
    let changed = before.chunks(width).zip(after.chunks(width)).filter(|(a, b)| a != b).count();
    lab.require(changed <= 1, format!("One push rewrote {changed} rows of the keys, not one."))?;
    // If `new` made a copy, the handle shows nothing, but a kernel for each row does.
    let kernels = usage.kernels;
    lab.require(
        kernels < window as u64,
        format!("One push ran {kernels} kernels, as if it moved every row."),
    )
}
