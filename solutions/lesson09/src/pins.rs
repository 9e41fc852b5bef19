//! The figures of the chapter, and the claims that it makes about them.

use std::cell::RefCell;

use vramlings_engine::explain::Kind;
use vramlings_engine::{Device, MIB};
use vramlings_pins::Pins;

use crate::scenario::{CONTEXT, Readings, SMALL_CARD, card, puzzle};

/// What `nvidia-smi` showed on each GPU of the real machine, in GB.
const PUBLISHED: [(&str, [f64; 2]); 4] = [
    ("before training", [0.7, 0.0]),
    ("after forward", [4.8, 4.6]),
    ("after training", [1.2, 0.6]),
    ("after validation", [5.2, 4.6]),
];

/// Weights, gradients, optimizer state, the batch and its graph, the cache, and the context.
fn parts(gpu: &Device) -> [usize; 6] {
    let held = gpu.explain();
    [
        held.bytes_of(Kind::Parameter),
        held.bytes_of(Kind::Gradient),
        held.bytes_of(Kind::OptimizerState),
        held.bytes_of(Kind::Held) + held.bytes_of(Kind::Saved),
        gpu.memory_reserved() - gpu.memory_allocated(),
        CONTEXT,
    ]
}

impl<F: Fn(&str)> Readings for F {
    fn step(&self, label: &str) {
        self(label);
    }
}

/// Each published reading beside the parts that make it up, and the largest gap between the two.
fn ledger() -> (String, f64) {
    let (gpus, rows) = (RefCell::new(Vec::new()), RefCell::new(Vec::new()));
    let open = |index| {
        card(Device::builder())
            .index(index)
            .open()
            .inspect(|gpu| gpus.borrow_mut().push(gpu.clone()))
    };
    let read = |label: &str| {
        for (stage, published) in PUBLISHED.into_iter().filter(|(stage, _)| *stage == label) {
            for (index, gb) in published.into_iter().enumerate() {
                rows.borrow_mut().push((
                    stage,
                    index,
                    gpus.borrow().get(index).map_or([0; 6], parts),
                    gb,
                ));
            }
        }
    };
    puzzle(&open, &read).unwrap();
    assert_eq!(rows.borrow().len(), 2 * PUBLISHED.len());

    let mut table = String::from(
        "| Stage | GPU | Weights | Gradients | Adam | Batch and graph | Cache | Context | Sum | Published |\n\
         |---|--:|--:|--:|--:|--:|--:|--:|--:|--:|\n",
    );
    let mut gap = 0.0_f64;
    for (stage, index, parts, gb) in rows.take() {
        let cells = parts.map(|bytes| whole_mib(bytes).to_string()).join(" | ");
        let sum = whole_mib(parts.iter().sum());
        table += &format!("| {stage} | {index} | {cells} | **{sum}** | {gb:.1} GB |\n");
        gap = gap.max((sum as f64 / 1000.0 - gb).abs());
    }
    (table, gap)
}

fn whole_mib(bytes: usize) -> usize {
    (bytes + MIB / 2) / MIB
}

#[test]
fn the_scenario_agrees_with_the_book_and_with_pytorch() {
    let mut pins = Pins::run(&crate::LESSON, env!("CARGO_MANIFEST_DIR"));
    let (table, gap) = ledger();
    assert!(gap < 0.15, "a published reading is {gap} GB from ours");
    pins.figure("ledger", table);
    pins.figure("gap", format!("{gap:.2} GB"));

    let network = pins.allocated("gpu0", "before training");
    assert_eq!(pins.allocated("gpu0", "after training") * 10 / network, 40);
    assert_eq!(pins.reserved("gpu1", "after training"), 0);
    assert_eq!(pins.reserved("gpu1", "drop the loss"), 0);
    assert_eq!(pins.reserved("tidy1", "after validation"), 0);
    assert_eq!(pins.allocated("tidy0", "state on the host"), network);
    assert_eq!(
        pins.reserved("tidy0", "state on the host"),
        pins.reserved("tidy0", "before training")
    );
    let in_mib = [
        ("network", network),
        ("graph-peak", pins.peak("gpu0", "after validation")),
        ("no-grad-peak", pins.peak("tidy0", "after validation")),
    ];
    for (anchor, bytes) in in_mib {
        pins.figure(anchor, format!("{} MiB", whole_mib(bytes)));
    }
    let recording = include_str!("../../../lessons/lesson09/twin.recorded.txt");
    let accounts: Vec<&str> = recording.lines().filter(|line| line.starts_with("cuda:")).collect();
    pins.figure("account", accounts.join("\n"));

    let weights = pins.allocated("broken", "model");
    let peak = |label| pins.peak("clearing", label);
    assert_eq!(peak("before forward"), peak("first step") + 2 * weights);
    assert_eq!(peak("before forward"), peak("after the step"));
    assert!(peak("before forward") < peak("before backward"));
    assert!(peak("before backward") > SMALL_CARD);
    assert!(peak("before backward") < peak("filled with zeros"));
    assert_eq!(pins.peak("fixed", "step 2"), pins.peak("fixed", "step 3"));
    assert_eq!(pins.rise("resuming", "load_state_dict"), 0);
    assert_eq!(pins.fall("resuming", "drop the checkpoint"), weights);
    assert_eq!(pins.peak("resuming", "load from the host"), 3 * weights);
    pins.byte_figures(&[("weights", weights)]);
    pins.check();
}
