use vramlings_engine::prelude::*;
use vramlings_harness::{Lab, Verdict};

use crate::exercises::watchdog as exercise;

const NAMES: [&str; 5] = ["bank", "memo", "queue", "table", "trail"];

pub fn check(lab: &Lab) -> Verdict {
    lab.name_no_holders();
    lab.also_on_hidden_shapes();
    let device = lab.device()?;
    let width = lab.size_in_steps("width", 128..=512, 128);
    let shift = lab.size("names shifted by", 0..=4);
    let [fixed, replaced, lazy, list, total] = [0, 1, 2, 3, 4].map(|at| NAMES[(at + shift) % 5]);
    let rows = |count: usize| Tensor::rand(&[count, width], &device);

    for culprit in [Some(list), None, Some(total)] {
        let _dataset = rows(64)?.named(fixed);
        let weight = nn::Parameter::new(rows(1)?)?;
        let mut sum = Tensor::zeros(&[], &device)?.named(total);
        lab.may_change([&sum]);
        let (mut state, mut cache, mut entries, mut calls) = (None, None, Vec::new(), 0);
        let step = || {
            calls += 1;
            state.replace(rows(40 - calls.min(8))?.named(replaced));
            if cache.is_none() {
                cache = Some(rows(16)?.named(lazy));
            }
            if culprit != Some(list) {
                entries.clear();
            }
            entries.push(rows(1)?.named(list));
            let score = rows(2)?.mul(weight.get())?.sum()?;
            sum.add_(if culprit == Some(total) { score } else { score.detach() })
        };
        let (blamed, _) =
            lab.measure::<Option<String>>("watched", || exercise::growing_holder(&device, step))?;
        lab.require(calls <= 5, format!("The step was run {calls} times, and five are allowed."))?;
        let verdict = match blamed.as_deref() {
            name if name == culprit => continue,
            None => "Nobody was blamed, though one holder grows with every step.".into(),
            Some(name) if name == fixed => {
                format!("`{name}` was blamed. It is large, but never changes.")
            }
            Some(name) if name == replaced => {
                format!("`{name}` was blamed. It is new at every step, but no larger.")
            }
            Some(name) if name == lazy => format!(
                "`{name}` was blamed. It appears in the first step, and then stays as it is."
            ),
            Some(name) => format!("`{name}` was blamed, but it does not grow."),
        };
        lab.require(false, verdict)?;
    }
    Ok(())
}
