//! Reading the recordings, and changing them.
#![allow(dead_code)] // Each test uses only some of this.

use std::io::BufReader;
use std::path::PathBuf;

use serde_json::Value;
use vramlings_inspect::{Options, Report};

pub fn folder() -> PathBuf {
    PathBuf::from(env!("CARGO_MANIFEST_DIR")).join("tests/recordings")
}

/// Those in folders are gzipped.
pub fn recording(name: &str) -> Vec<u8> {
    let ending = if name.contains('/') { "pickle.gz" } else { "pickle" };
    std::fs::read(folder().join(format!("{name}.{ending}"))).unwrap()
}

pub fn read(file: &[u8]) -> Report {
    Report::new(file, &Options::default()).unwrap()
}

pub fn report(name: &str) -> Report {
    read(&recording(name))
}

/// A recording as `json.dump` wrote it, for a test to change.
pub fn data(name: &str) -> Value {
    let file = std::fs::File::open(folder().join(format!("{name}.json.gz"))).unwrap();
    serde_json::from_reader(BufReader::new(flate2::read::GzDecoder::new(file))).unwrap()
}

pub fn pickled(value: &Value) -> Vec<u8> {
    serde_pickle::to_vec(value, Default::default()).unwrap()
}

pub fn line_in(source: &str, text: &str) -> usize {
    source.lines().position(|line| line.contains(text)).unwrap() + 1
}

pub fn fields(of: &Value, names: &[&str]) -> Value {
    names.iter().map(|&name| (name, of[name].clone())).collect()
}

/// One field of each row.
pub fn column(rows: &Value, name: &str) -> Value {
    rows.as_array().unwrap().iter().map(|row| row[name].clone()).collect()
}

#[track_caller]
pub fn assert_says(report: &Report, phrases: &[&str]) {
    let text = report.to_string();
    for phrase in phrases {
        assert!(text.contains(phrase), "{phrase:?} is not in\n{text}");
    }
}
