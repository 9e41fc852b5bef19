//! The figures of the chapter, and the claims that it makes about them.

use vramlings_engine::MIB;
use vramlings_pins::Pins;

/// The allocated MiB that were published for `four_linears` from a real GPU.
#[rustfmt::skip]
const PUBLISHED: [f64; 21] = [
    0.0, 4.0, 20.0,
    36.0, 36.0, 36.0, 20.0,
    36.0, 40.0, 52.0, 40.0, 52.0, 40.0, 36.0, 20.0,
    36.00048828125, 48.00048828125, 60.00048828125, 40.00048828125, 24.00048828125, 20.00048828125,
];

#[test]
fn the_scenario_agrees_with_the_book_and_with_pytorch() {
    let mut pins = Pins::run(&crate::LESSON, env!("CARGO_MANIFEST_DIR"));
    let in_mib = |&bytes: &usize| bytes as f64 / MIB as f64;
    let ours: Vec<f64> = pins.all_allocated("four_linears").iter().map(in_mib).collect();
    assert_eq!(ours, PUBLISHED);

    let matrix = pins.rise("first_trace", "x");
    assert_eq!(matrix, 1024 * 1024 * 4);
    assert_eq!(pins.rise("first_trace", "a second handle"), 0);
    assert_eq!(pins.peak("first_trace", "y = (x + 1) * 2"), 3 * matrix);
    assert_eq!(pins.reserved("first_trace", "drop y"), pins.reserved("first_trace", "x"));

    let element_sizes = ["f32", "bf16", "i64", "u8"].map(|name| pins.rise("sizes", name) / MIB);
    assert_eq!(element_sizes, [4, 2, 8, 1]);
    let blocks = [1, 128, 129].map(|count| pins.rise("rounding", &format!("{count} of f32")));
    assert_eq!(blocks, [512, 512, 1024]);

    let tracked = pins.fall("graph", "drop tracked");
    assert_eq!((pins.fall("graph", "drop plain"), tracked), (512, 2 * matrix + 512));

    let freed = |label| pins.fall("four_linears", label);
    let (weights, output) = (pins.rise("four_linears", "model"), freed("A: drop out"));
    let graph = pins.rise("four_linears", "C: add to total 2");
    assert_eq!((output, graph), (4 * matrix, 3 * matrix));
    assert_eq!((freed("B: drop out"), freed("B: zero_grad")), (matrix, weights));
    let overlap = pins.peak("four_linears", "A: forward 2");
    assert_eq!(overlap, matrix + weights + 2 * output);

    pins.byte_figures(&[
        ("matrix", matrix),
        ("tracked", tracked),
        ("weights", weights),
        ("output", output),
        ("saved", graph),
    ]);
    pins.figure("block-in-mib", in_mib(&blocks[0]));
    pins.check();
}
