//! Runs Vramlings and its peers side by side, and prints the table of the book's performance page.

mod engine;
mod timing;
mod watch;
mod workflow;

use std::collections::HashMap;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use vramlings_engine::Backend;

const USAGE: &str = "usage: cargo run --release -p bench [-- engine | workflow | alone]
  engine    the engine beside PyTorch and candle
  workflow  checking and grading beside rustlings
  alone     the engine without its peers, for profiling";

const ROUNDS: usize = 5;

struct Row {
    work: &'static str,
    seconds: f64,
    peer: Option<(&'static str, f64)>,
}

impl Row {
    fn new(work: &'static str, seconds: f64, peer: Option<(&'static str, f64)>) -> Row {
        Row { work, seconds, peer }
    }
}

fn main() -> Result<()> {
    let checkout = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").canonicalize()?;
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let rows = match &arguments.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        [] => [engine_rows(&checkout)?, workflow::rows(&checkout)?].into_iter().flatten().collect(),
        ["engine"] => engine_rows(&checkout)?,
        ["alone"] => engine_round(None)?,
        ["workflow"] => workflow::rows(&checkout)?,
        _ => bail!(USAGE),
    };
    println!("| Work | Vramlings | Peer | Its time | Our time ÷ its |\n|---|--:|---|--:|--:|");
    for Row { work, seconds, peer } in rows {
        let peer = peer.map_or("| |".into(), |(name, theirs)| {
            format!("{name} | {} | {:.3}", shown(theirs), seconds / theirs)
        });
        println!("| {work} | {} | {peer} |", shown(seconds));
    }
    Ok(())
}

/// The sides take turns and each keeps its best round, so that a busy spell favours neither.
fn engine_rows(checkout: &Path) -> Result<Vec<Row>> {
    let mut best = engine_round(Some(checkout))?;
    for _ in 1..ROUNDS {
        for (best, row) in best.iter_mut().zip(engine_round(Some(checkout))?) {
            best.seconds = best.seconds.min(row.seconds);
            best.peer = best.peer.zip(row.peer).map(|((name, old), (_, new))| (name, old.min(new)));
        }
    }
    Ok(best)
}

/// With the peers, if there is a checkout to run them from.
fn engine_round(checkout: Option<&Path>) -> Result<Vec<Row>> {
    ensure!(!cfg!(debug_assertions), "the engine is compared in a release build\n{USAGE}");
    let peers = checkout.map(peer_times).transpose()?.unwrap_or_default();
    let peer = |name, key: &str| Some((name, *peers.get(key)?));
    let (chain, dry) = (engine::chain()?, engine::resnet50(Backend::Dry, 101)?);
    Ok(vec![
        Row::new("10,000 chained ops, `sim`", chain, peer("PyTorch CPU", "chain")),
        Row::new("10,000 chained ops, `sim`", chain, peer("candle", "candle")),
        Row::new(
            "Four-Linear step, `sim`",
            engine::four_linears()?,
            peer("PyTorch CPU", "four_linears"),
        ),
        Row::new(
            "ResNet-50 step, `sim`",
            engine::resnet50(Backend::Sim, 3)?,
            peer("PyTorch CPU", "resnet50"),
        ),
        Row::new("ResNet-50 step, `dry`", dry, peer("PyTorch meta", "resnet50_meta")),
    ])
}

/// Each peer prints lines of a name and its seconds.
fn peer_times(checkout: &Path) -> Result<HashMap<String, f64>> {
    let oracle = checkout.join("tests/parity/oracle/run").display().to_string();
    let pytorch = timing::run(checkout, &[&oracle, "tests/bench/peers.py"], 0)?;
    let candle = "cargo run --release --locked --manifest-path tests/bench/candle/Cargo.toml --target-dir target/candle";
    let candle = timing::run(checkout, &candle.split(' ').collect::<Vec<_>>(), 0)?;
    let parse = |line: &str| {
        let (name, seconds) =
            line.split_once(' ').with_context(|| format!("a peer printed {line:?}"))?;
        Ok((name.to_string(), seconds.parse()?))
    };
    pytorch.lines().chain(candle.lines()).map(parse).collect()
}

fn shown(seconds: f64) -> String {
    match seconds {
        ..0.1 => format!("{:.1} ms", seconds * 1e3),
        ..1.0 => format!("{:.0} ms", seconds * 1e3),
        _ => format!("{seconds:.2} s"),
    }
}
