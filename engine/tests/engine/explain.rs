//! Who holds each byte: the words, and that every promise comes true.

use std::cell::OnceCell;
use std::rc::Rc;

use vramlings_engine::explain::{Explanation, Kind};
use vramlings_engine::prelude::*;
use vramlings_engine::{
    Card, Context, Function, autocast, checkpoint, save_on_cpu, saved_tensors_hooks,
};

use crate::support::this_file;

fn dry() -> Device {
    Device::builder().backend(Backend::Dry).capacity(1 << 40).open().unwrap()
}

/// An op that holds its own output, or else its input.
struct Keeping {
    output: bool,
}

impl Function for Keeping {
    const NAME: &str = "KeepingBackward";

    fn forward(&self, context: &mut Context, inputs: &[Tensor]) -> Result<Tensor> {
        let out = inputs[0].clone().exp()?;
        context.keep(if self.output { &out } else { &inputs[0] });
        Ok(out)
    }

    fn backward(&self, _: &Context, grad: Tensor) -> Result<Vec<Option<Tensor>>> {
        Ok(vec![Some(grad)])
    }
}

/// One random step. It may fail, as an in-place op on a leaf does.
fn random_step(
    rng: &mut fastrand::Rng,
    pool: &mut Vec<Tensor>,
    layer: &nn::Linear,
    device: &Device,
) -> Result<()> {
    let fresh = || Tensor::randn(&[32, 32], device);
    if pool.len() < 2 {
        pool.extend([fresh()?.requires_grad_()?, fresh()?]);
    }
    let [mut a, b] = [(); 2].map(|()| pool[rng.usize(..pool.len())].clone());
    let made = match rng.u32(..24) {
        0 => fresh()?.requires_grad_()?,
        1 => layer.forward(a)?,
        2 => a.mul(b)?,
        3 => a.add(b)?.relu()?,
        4 => a.t()?,
        5 => a.narrow(0, 3, 1)?.expand(&[32, 32])?,
        6 => a.detach(),
        7 => a.cpu()?,
        8 => a.to(device)?.dropout(0.5)?,
        9 => checkpoint(|x| x[0].clone().tanh()?.gelu(), &[&a])?,
        10 => save_on_cpu(|| a.exp()?.log())?,
        11 => Keeping { output: rng.u32(..4) == 0 }.apply(&[&a])?,
        12 => no_grad(|| a.t())?,
        13 => a.grad().unwrap_or(a),
        14 => return a.sum()?.backward_with(BackwardOptions::new().retain_graph(rng.bool())),
        15 => return a.add_(b),
        16 => a,
        17 => return a.sum()?.backward_with(BackwardOptions::new().create_graph(true)),
        18 => saved_tensors_hooks(|t| Ok((t, ())), |t, ()| Ok(t), || a.exp())?,
        19 => autocast(DType::Bf16, || layer.forward(a))?.to_dtype(DType::F32)?,
        _ => {
            pool.swap_remove(rng.usize(..pool.len()));
            return Ok(());
        }
    };
    pool.push(made);
    Ok(())
}

#[test]
fn kinds_add_up_and_a_drop_frees_what_was_promised() {
    let (mut kinds_seen, mut drops_that_freed) = (Vec::new(), 0);
    for seed in 0..200 {
        let (device, mut rng, mut pool) = (dry(), fastrand::Rng::with_seed(seed), Vec::new());
        let layer = nn::Linear::new(32, 32, &device).unwrap();
        let mut optimizer = optim::Adam::new(layer.parameters(), 0.1).unwrap();
        for step in 0..40 {
            let _ = random_step(&mut rng, &mut pool, &layer, &device);
            if step % 16 == 15 {
                optimizer.step().unwrap();
            }
            let explanation = device.explain();
            let by_kind: usize = Kind::ALL.iter().map(|&kind| explanation.bytes_of(kind)).sum();
            let by_holder: usize =
                explanation.holdings().iter().map(|holding| holding.bytes()).sum();
            assert_eq!(
                [by_kind, by_holder],
                [device.memory_allocated(); 2],
                "seed {seed}, step {step}"
            );
            kinds_seen.extend(explanation.blocks().iter().map(|block| block.kind()));
        }
        while !pool.is_empty() {
            rng.shuffle(&mut pool);
            let count = rng.usize(1..=pool.len().min(3));
            let dropped = pool.split_off(pool.len() - count);
            let promised = device.freed_by_dropping(&dropped.iter().collect::<Vec<_>>());
            let before = device.memory_allocated();
            drop(dropped);
            assert_eq!(before - device.memory_allocated(), promised, "seed {seed}");
            drops_that_freed += usize::from(promised > 0);
        }
        drop((layer, optimizer));
        assert_eq!(
            device.explain().bytes_of(Kind::Leaked),
            device.memory_allocated(),
            "seed {seed}"
        );
    }
    assert!(Kind::ALL[..6].iter().all(|kind| kinds_seen.contains(kind)));
    assert!(drops_that_freed > 500, "{drops_that_freed}");
}

#[test]
fn a_holding_promises_what_dropping_its_handles_frees() {
    let mut promises = 0;
    for seed in 0..100 {
        let (device, mut rng, mut pool) = (dry(), fastrand::Rng::with_seed(seed), Vec::new());
        let layer = nn::Linear::new(32, 32, &device).unwrap();
        (0..40).for_each(|_| drop(random_step(&mut rng, &mut pool, &layer, &device)));
        let mut lists: Vec<Vec<Tensor>> = vec![Vec::new(); 6];
        for (index, tensor) in pool.into_iter().enumerate() {
            // Cloned here, so that one name stands for one line.
            lists[index % 6].push(tensor.clone().named(&(index % 6).to_string()));
        }
        while let Some((list, promised)) = first_promise(&device.explain()) {
            let before = device.memory_allocated();
            lists[list].clear();
            assert_eq!(before - device.memory_allocated(), promised, "seed {seed}");
            promises += 1;
        }
    }
    assert!(promises > 200, "{promises}");
}

fn first_promise(explanation: &Explanation) -> Option<(usize, usize)> {
    explanation.holdings().iter().find_map(|holding| {
        let promised = holding.freed_by_dropping()?;
        Some((holding.holders()[0].name()?.parse().ok()?, promised))
    })
}

fn running_total(iterations: usize, device: &Device) -> Result<(nn::Linear, Tensor)> {
    let model = nn::Linear::without_bias(1024, 1024, device)?;
    let mut total = Tensor::zeros(&[], device)?.named("total");
    for _ in 0..iterations {
        total.add_(model.forward(Tensor::randn(&[1024, 1024], device)?)?.mean()?)?;
    }
    Ok((model, total))
}

#[test]
fn ten_thousand_iterations_fold_into_a_screenful() -> Result<()> {
    let device = dry();
    let _alive = running_total(10_000, &device)?;
    let text = device.explain().to_string();
    assert!(text.lines().count() < 15, "{text}");
    for expected in [
        "kept by `total` (engine/tests/engine/explain.rs:",
        "4 MiB × 10000  total → AddBackward0 ×10000 → MeanBackward0 → MmBackward0 saved its left input",
        "made by `randn` at",
        "Dropping it frees 40000 MiB + 512 B.",
        "4 MiB in 1 tensor: parameters",
    ] {
        assert!(text.contains(expected), "{expected:?} is not in\n{text}");
    }
    Ok(())
}

#[test]
fn memory_that_two_hold_is_shared() -> Result<()> {
    let device = dry();
    let hidden = Tensor::ones(&[512, 512], &device)?.requires_grad_()?.exp()?;
    let (sum, mean) = (hidden.clone().sum()?.named("sum"), hidden.mean()?.named("mean"));
    let explanation = device.explain();
    let shared = &explanation.holdings()[0];
    assert_eq!(
        (shared.bytes(), shared.holders().len(), shared.freed_by_dropping()),
        (2 * MIB, 2, None)
    );
    assert!(shared.to_string().contains("shared by `"), "{shared}");
    assert_eq!(device.freed_by_dropping(&[&sum]), 512);
    assert_eq!(device.freed_by_dropping(&[&sum, &mean]), 2 * MIB + 1024);
    Ok(())
}

#[test]
fn a_cycle_is_a_true_leak() -> Result<()> {
    let (device, other) = (dry(), dry());
    let leak = |device| {
        Keeping { output: true }.apply(&[&Tensor::ones(&[512, 512], device)?.requires_grad_()?])
    };
    leak(&other)?;
    let y = leak(&device)?;
    assert_eq!(device.freed_by_dropping(&[&y]), 0);
    drop(y);
    let explanation = device.explain();
    assert_eq!(explanation.bytes_of(Kind::Leaked), 2 * MIB);
    let text = explanation.to_string();
    assert!(
        text.contains("1 cycle through `KeepingBackward`") && text.contains("true leak"),
        "{text}"
    );
    Ok(())
}

#[test]
fn modules_that_a_cycle_keeps_are_named_by_their_line() -> Result<()> {
    struct Scaler {
        table: nn::Parameter,
        itself: OnceCell<Rc<Scaler>>,
    }
    let device = dry();
    let mut line = 0;
    for _ in 0..4 {
        let table;
        (table, line) = (nn::Parameter::buffer(Tensor::ones(&[1024, 1024], &device)?), line!());
        let scaler = Rc::new(Scaler { table, itself: OnceCell::new() });
        scaler.itself.get_or_init(|| scaler.clone());
        // The buffer gets a graph, which only the module holds.
        scaler.table.get().mul_(Tensor::ones(&[], &device)?.requires_grad_()?)?;
    }
    let explanation = device.explain();
    let text = explanation.to_string();
    let row = format!("4 MiB × 4  buffers of `Parameter::buffer` at {}:{line}", this_file());
    assert!(text.contains(&format!("16 MiB in 4 tensors: parameters\n  {row}")), "{text}");
    assert!(text.contains("kept by 4 buffers from") && !text.contains("frees"), "{text}");
    assert!(explanation.holdings().iter().all(|holding| holding.freed_by_dropping().is_none()));
    Ok(())
}

#[test]
fn a_parameter_belongs_to_its_module_after_a_move_and_then_to_its_optimizer() -> Result<()> {
    let device = dry();
    let (model, line) = (nn::Linear::without_bias(512, 512, &Device::cpu())?, line!());
    model.to(&device)?;
    let _optimizer = optim::Sgd::new(model.parameters(), 0.1)?;
    let explanation = device.explain();
    let owner = explanation.blocks()[0].owner().unwrap().origin();
    assert_eq!((owner.op(), owner.location().line()), ("Linear::without_bias", line));
    assert!(explanation.holdings()[0].holders().is_empty());

    drop(model);
    let text = device.explain().to_string();
    assert!(text.contains("1 MiB × 1  in no module, given to an optimizer from"), "{text}");
    Ok(())
}

#[test]
fn an_error_lists_the_modules_that_filled_the_card() -> Result<()> {
    let device = Device::builder().backend(Backend::Dry).capacity(20 * MIB).open()?;
    let layers = (0..6).map(|_| nn::Linear::without_bias(1024, 1024, &device));
    let error = layers.collect::<Result<Vec<_>>>().unwrap_err();
    assert!(error.to_string().contains("4 MiB × 5  weights of `Linear::without_bias`"), "{error}");
    Ok(())
}

#[test]
fn the_autocast_cache_holds_casts_until_its_block_ends() -> Result<()> {
    let device = dry();
    let new_layer = |_| nn::Linear::without_bias(1024, 1024, &device);
    let layers = (0..4).map(new_layer).collect::<Result<Vec<_>>>()?;
    let (inside, allocated) = autocast(DType::Bf16, || {
        for layer in &layers {
            no_grad(|| layer.forward(Tensor::ones(&[1024], &device)?))?;
        }
        Ok((device.explain(), device.memory_allocated()))
    })?;
    assert_eq!(inside.bytes_of(Kind::AutocastCache), 8 * MIB);
    assert_eq!(allocated - device.memory_allocated(), 8 * MIB);
    let text = inside.to_string();
    assert!(text.contains("8 MiB in 4 tensors, kept by the autocast cache"), "{text}");
    assert!(text.contains("The end of the autocast block frees 8 MiB."), "{text}");
    assert!(inside.to_graphviz().contains("2 MiB, autocast cache"));
    Ok(())
}

#[test]
fn workspaces_are_explained_at_a_peak_and_when_kept() -> Result<()> {
    for (card, kept) in [(Card::H100, 0), (Card::H100.keeping_workspaces(), 64 * MIB)] {
        let device = Device::builder().backend(Backend::Dry).card(card).open()?;
        let x = Tensor::ones(&[4, 4], &device)?.requires_grad_()?;
        let (product, peak) = device.explain_at(32 * MIB, || x.clone().matmul(&x));
        assert_eq!(peak.unwrap().bytes_of(Kind::Workspace), 32 * MIB);
        product?.sum()?.backward()?;

        let explanation = device.explain();
        assert_eq!(explanation.bytes_of(Kind::Workspace), kept);
        assert_eq!(explanation.allocated(), device.memory_allocated());
        let text = explanation.to_string();
        assert_eq!(text.contains("64 MiB in 2 workspaces, kept by cuBLAS"), kept > 0, "{text}");
        assert_eq!(device.freed_by_dropping(&[&x]), 1024);
        device.clear_workspaces();
        assert_eq!(device.memory_allocated(), 1024);
    }
    Ok(())
}

#[test]
fn a_gradient_with_a_graph_makes_a_cycle_until_it_is_cleared() -> Result<()> {
    let device = dry();
    let leaf_with_gradient = || -> Result<Tensor> {
        let leaf = Tensor::randn(&[512, 512], &device)?.requires_grad_()?;
        leaf.clone().tanh()?.sum()?.backward_with(BackwardOptions::new().create_graph(true))?;
        Ok(leaf)
    };
    let leaf = leaf_with_gradient()?;
    let text = device.explain().to_string();
    assert!(text.contains("No drop can free it until the gradient is cleared."), "{text}");
    assert_eq!(device.freed_by_dropping(&[&leaf]), 0);
    leaf.clear_grad();
    drop(leaf);
    assert_eq!(device.memory_allocated(), 0);

    (0..3).try_for_each(|_| leaf_with_gradient().map(drop))?;
    let explanation = device.explain();
    assert_eq!(explanation.bytes_of(Kind::Leaked), device.memory_allocated());
    let text = explanation.to_string();
    let holder = "3 cycles through a gradient with a graph, on a leaf from `randn`";
    assert!(text.contains(holder) && text.contains("leaf → its grad"), "{text}");
    Ok(())
}

#[test]
fn a_pack_hook_that_keeps_an_output_makes_a_cycle() -> Result<()> {
    let device = dry();
    let x = Tensor::ones(&[512, 512], &device)?.requires_grad_()?;
    for _ in 0..2 {
        saved_tensors_hooks(|t| Ok((t, ())), |t, ()| Ok(t), || x.clone().exp()?.relu())?;
    }
    let explanation = device.explain();
    assert_eq!(explanation.bytes_of(Kind::Leaked), 4 * MIB);
    let text = explanation.to_string();
    assert!(text.contains("4 MiB in 4 tensors, kept by 2 cycles through `relu`"), "{text}");
    Ok(())
}

#[test]
fn a_training_step_has_every_ordinary_kind() -> Result<()> {
    let device = dry();
    let model = nn::Linear::without_bias(512, 512, &device)?;
    let mut optimizer = optim::Adam::new(model.parameters(), 0.1)?;
    let forward = || model.forward(Tensor::ones(&[1536, 512], &device)?)?.sum();
    forward()?.backward()?;
    optimizer.step()?;
    let _loss = forward()?;
    let explanation = device.explain();
    let bytes: Vec<usize> = Kind::ALL.iter().map(|&kind| explanation.bytes_of(kind)).collect();
    assert_eq!(bytes, [MIB, MIB, 2 * MIB, 512, 3 * MIB, 0, 0, 0]);
    Ok(())
}

#[test]
fn the_difference_of_two_moments_names_both_sides() -> Result<()> {
    let device = dry();
    let (_stays, goes) =
        (Tensor::ones(&[4], &device)?, Tensor::ones(&[256], &device)?.named("goes"));
    let before = device.explain();
    drop(goes);
    let _comes = Tensor::ones(&[256], &device)?.named("comes");
    let difference = device.explain().since(&before);
    for (side, name) in [(&difference.added, "comes"), (&difference.freed, "goes")] {
        assert_eq!(
            (side.len(), side[0].bytes(), side[0].holders()[0].name()),
            (1, 1024, Some(name))
        );
    }
    Ok(())
}

#[test]
fn running_out_of_memory_names_the_holder_and_the_cause() -> Result<()> {
    let device = Device::builder().backend(Backend::Dry).capacity(42 * MIB).open()?;
    let error = running_total(100, &device).unwrap_err();
    assert!(error.message().ends_with("The card is full."), "{error}");
    assert!(
        error.holders().unwrap().lines().next().unwrap().contains("kept by `total`"),
        "{error}"
    );

    let mut blocks = (0..10).map(|_| Tensor::zeros(&[MIB], &device)).collect::<Result<Vec<_>>>()?;
    blocks = blocks.into_iter().step_by(2).collect();
    let error = Tensor::zeros(&[3 * MIB], &device).unwrap_err();
    assert!(error.message().contains("This is fragmentation"), "{error}");
    assert_eq!(blocks.len(), 5);
    Ok(())
}

#[test]
fn a_peak_in_backward_tells_temporaries_from_what_the_program_holds() -> Result<()> {
    let device = dry();
    let weight = Tensor::ones(&[512, 512], &device)?.requires_grad_()?;
    let loss = weight.clone().exp()?.sum()?.named("loss");
    let (outcome, peak) = device.explain_at(3 * MIB, || loss.backward());
    let peak = peak.unwrap();
    let text = peak.to_string();
    assert!(text.contains("1 MiB + 512 B in 2 tensors, kept by `loss`"), "{text}");
    assert!(text.contains("1 MiB in 1 tensor: temporaries of the backward of `exp`"), "{text}");
    assert_eq!(peak.bytes_of(Kind::Saved), MIB);
    outcome
}

#[test]
fn names_stay_text() -> Result<()> {
    let device = dry();
    let name = "\"];evil[label=\"\\N&lt;\n\u{1b}[2J";
    let _y = Tensor::ones(&[4], &device)?.requires_grad_()?.exp()?.named(name);
    let explanation = device.explain();
    assert!(!explanation.to_string().contains('\u{1b}'));
    let dot = explanation.to_graphviz();
    assert!(dot.contains(r#"label="`\"];evil[label=\"\\N&amp;lt;\\n\\u{1b}[2J`"];"#), "{dot}");
    assert!(dot.contains("ExpBackward0") && dot.contains("[label=\"saved output\"]"), "{dot}");
    Ok(())
}

#[test]
fn segments_hold_exactly_the_explained_blocks() -> Result<()> {
    for settings in ["", "expandable_segments:True"] {
        let device = Device::builder().backend(Backend::Dry).allocator(settings).open()?;
        let _alive = running_total(7, &device)?;
        let segments = device.segments();
        assert_eq!(
            segments.iter().map(|segment| segment.size).sum::<usize>(),
            device.memory_reserved()
        );
        let live = segments
            .iter()
            .flat_map(|segment| &segment.blocks)
            .filter(|block| block.requested.is_some());
        let mut live: Vec<_> = live.map(|block| (block.address, block.size)).collect();
        let mut explained: Vec<_> = device
            .explain()
            .blocks()
            .iter()
            .map(|block| (block.address(), block.bytes()))
            .collect();
        live.sort();
        explained.sort();
        assert_eq!(live, explained);
    }
    Ok(())
}
