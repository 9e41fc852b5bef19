//! `vramlings inspect`: what a PyTorch memory snapshot says.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use vramlings_inspect::{MAX_FILE_BYTES, Report, Size};
use vramlings_runner::{files, outputs, print};

#[derive(clap::Args)]
pub struct Options {
    /// A file from `torch.cuda.memory._dump_snapshot` or `trace_plot`, or its JSON; it may be gzipped
    snapshot: PathBuf,
    /// Also replay the requests under these settings, such as max_split_size_mb:256; may be repeated
    #[arg(long, value_name = "SETTINGS")]
    allocator: Vec<String>,
    /// Replay with this much room, such as 24GiB, or 24GB for a card of that size; a snapshot shows it only if a request failed
    #[arg(long, value_name = "SIZE")]
    memory: Option<Size>,
    /// Draw the memory over time, on a page that needs no network
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
    /// Write the findings as JSON
    #[arg(long, value_name = "FILE")]
    json: Option<PathBuf>,
}

pub fn run(options: &Options) -> Result<bool> {
    let Options { snapshot, allocator, memory, html, json } = options;
    let written: Vec<&Path> = html.iter().chain(json).map(PathBuf::as_path).collect();
    outputs::claim(&written, &[snapshot])?;
    let room = memory.map(|size| size.room(None));
    let replays = vramlings_inspect::Options {
        settings: allocator.clone(),
        memory: room.map(|room| room.bytes),
    };
    replays.check()?;
    let mut report = read(snapshot)
        .and_then(|bytes| Report::new(&bytes, &replays))
        .with_context(|| format!("cannot read {}", snapshot.display()))?;
    if let (Some(Size::OnTheBox(_)), Some(room)) = (memory, room) {
        report.explain_room(room.to_string(), room.is_estimate());
    }
    print(&report.to_string());
    if let Some(path) = html {
        let name = snapshot.file_name().unwrap_or_default().to_string_lossy();
        files::write(path, report.to_html(&name))?;
    }
    if let Some(path) = json {
        let mut found = report.to_json();
        found["room"] = room.map(|room| room.json()).into();
        files::write(path, format!("{found:#}\n"))?;
    }
    Ok(true)
}

/// A pipe has no size to check in advance, so reading stops at the limit too.
fn read(path: &Path) -> Result<Vec<u8>> {
    let file = File::open(path)?;
    let size = file.metadata()?.len();
    ensure!(size <= MAX_FILE_BYTES, "it is past the limit of 4 GiB; record fewer `max_entries`");
    let mut bytes = Vec::with_capacity(size as usize);
    file.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes)?;
    Ok(bytes)
}
