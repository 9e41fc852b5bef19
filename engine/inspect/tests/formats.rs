//! The forms in which people keep snapshots.

mod support;

use std::io::Read;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use support::*;

fn gzipped(bytes: &[u8]) -> Vec<u8> {
    let mut packed = Vec::new();
    flate2::read::GzEncoder::new(bytes, Default::default()).read_to_end(&mut packed).unwrap();
    packed
}

#[test]
fn every_wrapping_gives_the_same_report() {
    let (pickle, text) = (recording("cut_off"), data("cut_off").to_string());
    let pretty = format!("\u{feff}{:#}\n", data("cut_off")).replace('\n', "\r\n");
    // As `pigz` or `cat` can leave it.
    let two_members = [gzipped(&pickle[..999]), gzipped(&pickle[999..])].concat();
    let expected = read(&pickle).to_json();
    let from_python = std::fs::read(folder().join("cut_off.json.gz")).unwrap();
    for file in [gzipped(&pickle), two_members, from_python, text.into(), pretty.into()] {
        assert_eq!(read(&file).to_json(), expected);
    }
}

#[test]
fn the_page_of_trace_plot_is_read() {
    let page = std::fs::read(folder().join("fragmented.html.gz")).unwrap();
    assert_eq!(read(&page).to_json(), report("fragmented").to_json());

    let file = |name| json!({ "name": name, "base64": BASE64_STANDARD.encode(recording(name)) });
    let page = format!("<script>const local_files = {}\n", json!([file("steady"), file("full")]));
    assert_eq!(column(&read(page.as_bytes()).to_json()["devices"], "rank"), json!([0, 1]));
}

#[test]
fn no_rank_is_dropped() {
    let (steady, full) = (data("steady"), data("full"));
    let by_number =
        [&b"\x80\x03}(K\x04"[..], &inner(&steady), b"K\x07", &inner(&full), b"u."].concat();
    for (file, ranks) in [
        ([recording("steady"), recording("full")].concat(), [0, 1]),
        ([gzipped(&recording("steady")), gzipped(&recording("full"))].concat(), [0, 1]),
        (format!("{steady}\n{full}\n").into(), [0, 1]),
        (pickled(&json!([steady, full])), [0, 1]),
        (by_number, [4, 7]),
        (json!({ "rank_3": steady, "rank_2": full }).to_string().into(), [3, 2]),
        (pickled(&json!({ "before": steady, "later": full })), [0, 1]),
        (
            pickled(&json!([{ "rank": 5, "snapshot": steady }, { "rank": 6, "snapshot": full }])),
            [5, 6],
        ),
    ] {
        let (report, found) = (read(&file), read(&file).to_json());
        assert_eq!(column(&found["devices"], "rank"), json!(ranks));
        assert_eq!(column(&found["devices"], "growth_verdict"), json!(["steady", "growing"]));
        assert_eq!(
            (&found["rank"], column(&found["growth"], "rank")),
            (&json!(ranks[1]), json!([ranks[1]]))
        );
        assert_eq!(found["left_out"], json!([]));
        assert_says(&report, &[&format!("Rank {}", ranks[0]), &format!("Rank {}", ranks[1])]);
    }
}

/// A pickle without its header and its end.
fn inner(value: &Value) -> Vec<u8> {
    let whole = pickled(value);
    whole[2..whole.len() - 1].into()
}

#[test]
fn each_rank_has_its_own_settings() {
    let file = [recording("fragmented"), recording("fragmented.expandable")].concat();
    let devices = &read(&file).to_json()["devices"];
    assert_eq!(devices[1]["replays"][0]["allocator"], "expandable_segments:True");
    assert_eq!(column(devices, "replay_matches"), json!([true, true]));
}

#[test]
fn what_has_no_report_is_named() {
    let report = read(&pickled(&json!([null, { "segments": [] }, data("steady")])));
    assert_says(
        &report,
        &["at [0] is not a snapshot", "at [1] has no GPU memory", "Rank 2, GPU 0"],
    );
    assert_eq!(column(&report.to_json()["left_out"], "place"), json!(["[0]", "[1]"]));
}

#[test]
fn addresses_may_have_the_top_bit_set() {
    fn moved(value: &Value, to: fn(u64) -> Value) -> Value {
        let field = |(key, item): (&String, &Value)| match key.as_str() {
            "addr" | "address" | "stream" => {
                (key.clone(), to(item.as_u64().unwrap() | 0xffff << 48))
            }
            _ => (key.clone(), moved(item, to)),
        };
        match value {
            Value::Array(items) => items.iter().map(|item| moved(item, to)).collect(),
            Value::Object(items) => items.iter().map(field).collect(),
            _ => value.clone(),
        }
    }
    let (snapshot, expected) = (data("cut_off"), report("cut_off").to_json());
    for high in [moved(&snapshot, Value::from), moved(&snapshot, |address| (address as i64).into())]
    {
        assert_eq!(read(&pickled(&high)).to_json(), expected);
        assert_eq!(read(high.to_string().as_bytes()).to_json(), expected);
    }
}
