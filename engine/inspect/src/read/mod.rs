//! From the bytes of a file to its snapshots.
//!
//! This module takes off the wrapping. `pickle` or `json` then makes a `tree` of plain data, `ranks`
//! finds the snapshots in it, and `fields` checks each one and gives it types.

mod fields;
mod json;
mod pickle;
mod ranks;
mod tree;

use std::borrow::Cow;
use std::io::Read;

use anyhow::{Context, Result, bail, ensure};
use base64::prelude::{BASE64_STANDARD, Engine};
use flate2::read::MultiGzDecoder;

use crate::snapshot::Snapshot;
use crate::stacks::Stacks;

pub use ranks::Rank;

/// Places in a file's tables are 32-bit numbers. The limit holds for the unpacked bytes too.
pub const MAX_FILE_BYTES: u64 = u32::MAX as u64;

/// All that a file holds.
pub struct Contents {
    /// A snapshot has a rank if the file holds more than that snapshot.
    pub snapshots: Vec<(Option<Rank>, Snapshot)>,
    /// Where there is something else, such as `[2]`.
    pub left_out: Vec<String>,
    pub stacks: Stacks,
}

#[derive(PartialEq)]
enum Format {
    Gzip,
    Page,
    Json,
    Pickle,
}

pub fn read(file: &[u8]) -> Result<Contents> {
    ensure!(file.len() as u64 <= MAX_FILE_BYTES, "it is past the limit of 4 GiB");
    let mut bytes = Cow::Borrowed(file);
    if format(&bytes)? == Format::Gzip {
        bytes = unpack(&bytes, MAX_FILE_BYTES)?.into();
    }
    if format(&bytes)? == Format::Page {
        bytes = pickles_in_page(&bytes)?.into();
    }
    let (tree, roots) = match format(&bytes)? {
        Format::Pickle => pickle::read(&bytes)?,
        Format::Json => json::read(without_bom(&bytes))?,
        Format::Gzip | Format::Page => bail!("it is packed twice; unpack it once"),
    };
    let (found, left_out) = ranks::find(&tree, &roots)?;
    let mut reader = fields::Reader::new(&tree, bytes.len());
    let snapshots = found.into_iter().map(|(rank, value)| {
        let snapshot = reader.snapshot(value).with_context(|| match &rank {
            Some(rank) => format!("what it has at {} is not a memory snapshot", rank.place),
            None => "it is not a memory snapshot".into(),
        });
        Ok((rank, snapshot?))
    });
    Ok(Contents { snapshots: snapshots.collect::<Result<_>>()?, left_out, stacks: reader.stacks })
}

/// A few bytes are enough, and the file's name does not count.
fn format(bytes: &[u8]) -> Result<Format> {
    Ok(match (bytes, without_bom(bytes).trim_ascii_start()) {
        ([], _) => bail!("the file is empty"),
        ([0x80, 2..=5, ..], _) => Format::Pickle,
        ([0x1f, 0x8b, ..], _) => Format::Gzip,
        ([b'P', b'K', ..], _) => bail!("it is a zip archive, as `torch.save` writes, not a pickle"),
        ([0xff, 0xfe, ..] | [0xfe, 0xff, ..], _) => bail!("it is text in UTF-16; save it as UTF-8"),
        (_, [b'{' | b'[', ..]) => Format::Json,
        (_, [b'<', ..]) => Format::Page,
        _ => bail!(
            "it is not a pickle of protocol 2 to 5, as `_dump_snapshot` writes, nor JSON, a page \
             from `trace_plot`, or one of those in gzip"
        ),
    })
}

fn without_bom(text: &[u8]) -> &[u8] {
    text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(text)
}

fn unpack(packed: &[u8], limit: u64) -> Result<Vec<u8>> {
    let (mut decoder, mut bytes) = (MultiGzDecoder::new(packed), Vec::new());
    // The start comes first, so that a large archive of something else is refused at once.
    for end in [limit.min(4096), limit + 1] {
        let mut more = decoder.by_ref().take(end - bytes.len() as u64);
        more.read_to_end(&mut bytes).context("its gzip is damaged or cut short")?;
        format(&bytes).context("once unpacked")?;
    }
    ensure!(bytes.len() as u64 <= limit, "it unpacks to more than the limit of 4 GiB");
    Ok(bytes)
}

/// The script of PyTorch's page has `local_files = [{"name": ..., "base64": ...}]`.
fn pickles_in_page(page: &[u8]) -> Result<Vec<u8>> {
    const START: &[u8] = b"local_files = ";
    let mut pickles = Vec::new();
    for at in (0..page.len()).filter(|&at| page[at..].starts_with(START)) {
        let mut values =
            serde_json::Deserializer::from_slice(&page[at + START.len()..]).into_iter();
        let files: Option<Vec<serde_json::Value>> =
            values.next().transpose().context("the page is damaged or cut short")?;
        for file in files.unwrap_or_default() {
            let text = file["base64"].as_str().context("a file in the page has no `base64`")?;
            BASE64_STANDARD
                .decode_vec(text, &mut pickles)
                .context("the page's base64 is damaged")?;
        }
    }
    ensure!(
        !pickles.is_empty(),
        "it is a page with no snapshot in it, as those of `trace_plot` have"
    );
    Ok(pickles)
}

#[test]
fn unpacking_stops_at_the_limit() {
    let mut packed = Vec::new();
    let mut encoder = flate2::read::GzEncoder::new(&[b'['; 10_000][..], Default::default());
    encoder.read_to_end(&mut packed).unwrap();
    assert_eq!(unpack(&packed, 10_000).unwrap().len(), 10_000);
    assert!(unpack(&packed, 9_999).unwrap_err().to_string().contains("more than the limit"));
}
