//! The figures of the chapter, and the claims that it makes about them.

use vramlings_engine::explain::Kind;
use vramlings_engine::{Backend, Device, MIB};
use vramlings_pins::{Pins, remarks};

use crate::scenario::{kept_exp, third_step, train_through};

const RECORDING: &str = include_str!("../../../lessons/lesson13/twin.recorded.txt");

#[test]
fn the_scenario_agrees_with_the_book_and_with_pytorch() {
    let mut pins = Pins::run(&crate::LESSON, env!("CARGO_MANIFEST_DIR"));
    let dry = || Device::builder().backend(Backend::Dry).open().unwrap();
    let growth = pins.rise("broken", "step 3");
    assert_eq!(growth, MIB);
    for flat in ["mean", "fixed", "saved"] {
        assert_eq!(pins.rise(flat, "step 3"), 0);
    }
    let difference = third_step(&dry(), |_| ()).unwrap();
    assert_eq!(difference.added[0].holders()[0].name(), Some("variance"));
    pins.figure("difference", difference);

    assert_eq!(pins.fall("hook", "drop the list"), 0);
    assert_eq!(pins.fall("hook", "remove the hook"), 4 * growth);
    assert_eq!(pins.rise("pool", "step 6"), 0);
    let (entry, images) = (pins.rise("pool", "step 2"), 512 * 64 * 4);
    assert_eq!(pins.fall("pool", "detach the pool"), 4 * (entry - images));
    pins.byte_figures(&[("growth", growth), ("entry", entry), ("images", images)]);

    let device = dry();
    train_through(kept_exp, &device, |_| ()).unwrap();
    let (leaked, leak) = (device.explain().bytes_of(Kind::Leaked), device.explain().to_string());
    assert_eq!(leaked, pins.allocated("cycle", "drop the model"));
    assert!(leak.contains("kept by 3 cycles"), "one for each step: {leak}");
    assert_eq!(pins.allocated("saved", "drop the model"), 0);
    pins.figure("leak", leak);

    assert!(remarks(RECORDING, "collector").starts_with("0 MiB are left"));
    pins.figure("collector", remarks(RECORDING, "collector"));
    let modules = remarks(RECORDING, "modules");
    assert!(modules.contains("StoredMethod: 16 MiB are left after del, and 0 after"));
    assert!(modules.contains("PlainMethod: 0 MiB are left after del"));
    pins.figure("modules", modules);
    pins.check();
}
