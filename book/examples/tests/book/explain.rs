//! The examples of `reference/explain.md` and `reference/explain-api.md`.

use vramlings_engine::explain::Kind;
use vramlings_engine::prelude::*;

use crate::figure::pin;

#[test]
fn explanations() -> Result<()> {
    let device = crate::sim()?;
    // ANCHOR: explain
    let model = nn::Linear::without_bias(512, 4, &device)?;
    let before = device.explain();
    let mut total = Tensor::zeros(&[], &device)?.named("total");
    for _ in 0..9 {
        let x = Tensor::randn(&[512, 512], &device)?;
        total.add_(model.forward(x)?.mean()?)?;
    }
    let explanation = device.explain();
    println!("{explanation}");
    // ANCHOR_END: explain

    // ANCHOR: ask
    assert_eq!(explanation.bytes_of(Kind::Saved), 9 * MIB);
    assert_eq!(explanation.holdings()[0].holders()[0].name(), Some("total"));
    assert_eq!(explanation.since(&before).added[0].bytes(), 9 * MIB + 512);

    // A second handle shares the graph, so dropping only one of them frees nothing.
    let other = total.clone();
    assert_eq!(device.freed_by_dropping(&[&total]), 0);
    assert_eq!(device.freed_by_dropping(&[&total, &other]), 9 * MIB + 512);
    // ANCHOR_END: ask
    pin("explain", &[("explain", explanation.to_string().trim_end().into())]);
    Ok(())
}
