//! Files that are damaged, odd or not snapshots at all.

mod support;

use serde_json::{Value, json};
use vramlings_engine::MIB;
use vramlings_inspect::{Options, Report};

use support::pickled;

const REAL: &[u8] = include_bytes!("recordings/streams.pickle");

fn history(events: &[Value]) -> Vec<u8> {
    pickled(&json!({ "segments": [], "device_traces": [events] }))
}

fn event(action: &str, size: usize, file: &str) -> Value {
    let frames = [json!({ "filename": file, "line": 1, "name": "f" })];
    json!({ "action": action, "addr": 1 << 30, "size": size, "stream": 0, "frames": frames })
}

#[track_caller]
fn assert_refused(bytes: &[u8], cause: &str) {
    let refusal =
        format!("{:#}", Report::new(bytes, &Options::default()).err().expect("it was accepted"));
    assert!(refusal.contains(cause), "{refusal}");
}

#[test]
fn each_refusal_names_its_cause() {
    assert_refused(b"", "empty");
    assert_refused(b"step,bytes\n", "not a pickle");
    assert_refused(b"{\"segments\": [", "its JSON is damaged or cut short");
    assert_refused(b"<html>A report</html>", "no snapshot in it");
    assert_refused(
        b"<script>local_files = [{\"base64\": \"gAR9",
        "the page is damaged or cut short",
    );
    assert_refused(b"<script>local_files = [{\"base64\": \"?\"}]", "base64 is damaged");
    assert_refused(&[REAL, &REAL[..100]].concat(), "cut short");
    assert_refused(&pickled(&json!([{ "segments": [] }, { "segments": 1 }])), "what it has at [1]");
    let last_address = json!({ "action": "alloc", "addr": u64::MAX, "size": 1 });
    assert_refused(&history(&[last_address]), "`addr` is 18446744073709551615");
    assert_refused(b"PK\x03\x04", "zip archive");
    assert_refused(b"\x1f\x8b\x08", "gzip");
    assert_refused(&REAL[..REAL.len() / 2], "cut short");
    // `pickle.dumps(collections.OrderedDict(), 2)`
    assert_refused(b"\x80\x02ccollections\nOrderedDict\nq\x00)Rq\x01.", "nothing was run");
    assert_refused(&pickled(&json!({ "weights": [] })), "`segments` is missing");
    assert_refused(
        &history(&[json!({ "action": "alloc", "addr": 0 })]),
        "event 0 of GPU 0: `size`",
    );
    assert_refused(&history(&[event("alloc", 1 << 50, "a.py")]), "must be from 0 to");
}

#[test]
fn the_limits_hold() {
    let nested = [&b"\x80\x04"[..], &b"]".repeat(100_000), &b"a".repeat(99_999), b"."].concat();
    assert_refused(&nested, "nesting is past the limit");
    assert_refused(b"\x80\x04\x8d\xff\xff\xff\xff\xff\xff\xff\x7f.", "cut short");
    assert_refused(&[b"[".repeat(40), b"]".repeat(40)].concat(), "nesting is past the limit");
    assert_refused(&b"{\"segments\": []}".repeat(5000), "past the limit of 4096 snapshots");
    assert_refused(b"\x80\x04]r\xff\xff\xff\xff.", "numbered out of order");
    // A hundred GPUs that all refer to one list of a thousand references to one event.
    let repeated = [
        &b"\x80\x04}(\x8c\x08segments]\x8c\x0ddevice_traces](]\x94(}\x94\x8c\x06action\x8c\x01xs"[..],
        &b"h\x01".repeat(1000),
        b"e",
        &b"h\x00".repeat(100),
        b"eu.",
    ];
    assert_refused(&repeated.concat(), "one for each byte");
}

#[test]
fn no_damage_to_a_real_snapshot_causes_a_panic() {
    let files: [&[u8]; 4] = [
        REAL,
        include_bytes!("recordings/graphs_outlive_empty_cache.pickle"),
        include_bytes!("recordings/fragmented.pickle"),
        include_bytes!("recordings/cut_off.expandable.pickle"),
    ];
    let (mut rng, mut accepted) = (fastrand::Rng::with_seed(0), 0);
    for round in 0..1500 {
        let mut bytes = files[round % files.len()].to_vec();
        for _ in 0..rng.usize(1..4) {
            let at = rng.usize(..bytes.len());
            bytes[at] = rng.u8(..);
        }
        if let Ok(report) = Report::new(&bytes, &Options::default()) {
            assert_eq!(report.to_json()["version"], 1);
            assert!(report.to_html("damaged").contains("<pre>"));
            accepted += 1;
        }
    }
    assert!((100..1400).contains(&accepted), "{accepted}");
}

#[test]
fn a_recording_that_the_allocator_cannot_repeat_is_said_to_differ() {
    let actions =
        [("segment_alloc", 64), ("alloc", 33), ("free_completed", 33), ("segment_free", 64)];
    let events = actions.map(|(action, mib)| event(action, mib * MIB, "a.py"));
    let report = Report::new(&history(&events), &Options::default()).unwrap();
    assert!(report.to_string().contains("differs from the recording"), "{report}");
    assert_eq!(report.to_json()["devices"][0]["replay_matches"], false);
}

#[test]
fn names_stay_text() {
    let name = "<img src=x onerror=alert(1)>\u{1b}[2J\n<!--.py";
    let report = Report::new(&history(&[event("alloc", 512, name)]), &Options::default()).unwrap();
    assert!(report.to_string().contains("\\u{1b}[2J\\n<!--.py:1"), "{report}");
    let page = report.to_html("<img>");
    assert!(!page.contains("<img") && !page.contains("<!--"));
}
