//! What a setting saves, the rules for equal blocks, and private pools.

mod support;

use serde_json::{Value, json};
use vramlings_engine::MIB;
use vramlings_inspect::Report;

use support::*;

fn mib(figures: &[i64]) -> Value {
    figures.iter().map(|figure| figure * MIB as i64).collect()
}

/// As PyTorch 2.11 and older write it.
fn without_pool_ids(name: &str) -> Report {
    let mut snapshot = data(name);
    for event in snapshot["device_traces"][0].as_array_mut().unwrap() {
        event.as_object_mut().unwrap().remove("pool_id").unwrap();
    }
    read(&pickled(&snapshot))
}

#[test]
fn a_setting_saves_the_difference_from_the_recorded_ones() {
    let rows = &report("mempool_deleted").to_json()["replays"];
    assert_eq!(column(rows, "saves"), mib(&[0, 40, 0, 0, 0]));
    assert_eq!(column(rows, "accuracy"), json!(vec!["exact"; 5]));
    assert_says(&report("mempool"), &["expandable_segments:True (costs 10 MiB)"]);
    // The defaults would need 700 MiB to go on. A setting that fails saves nothing.
    let rows = &report("fragmented").to_json()["replays"];
    assert_eq!(column(rows, "saves"), mib(&[0, 280, -20, -20, 0]));
    assert_eq!(rows[1]["accuracy"], "lower bound");
}

#[test]
fn a_setting_gets_no_credit_for_a_late_start() {
    // In `runs.json`, `max_split_size_mb` changes nothing here, and expandable segments save 140 MiB.
    let report = report("late");
    let rows = &report.to_json()["replays"];
    assert_eq!(column(rows, "saves"), mib(&[0, 80, 0, 0, 0]));
    assert_eq!(column(rows, "peak_reserved"), mib(&[420, 340, 420, 420, 420]));
    assert_eq!((&rows[0]["accuracy"], &rows[1]["accuracy"]), (&json!("exact"), &json!("estimate")));
    assert_says(&report, &["about 340 MiB  expandable_segments:True (saves about 80 MiB)"]);

    let report = support::report("late_oom");
    assert_eq!(
        column(&report.to_json()["replays"], "fits"),
        json!([false, true, false, false, false])
    );
    assert_says(&report, &["may fail  max_split_size_mb:512", "Segments from before the history"]);
}

#[test]
fn the_rule_for_equal_blocks_is_the_one_that_matches() {
    let rule =
        |report: Report| fields(&report.to_json()["devices"][0], &["tie_rule", "replay_matches"]);
    let matching = |rule| json!({ "tie_rule": rule, "replay_matches": true });
    assert_eq!(rule(report("older/ties")), matching("lowest_address"));
    assert_eq!(rule(report("ties")), matching("oldest"));
    // Each is found even where the file's age suggests the other.
    assert_eq!(rule(without_pool_ids("ties")), matching("oldest"));
    let mut snapshot = data("older/ties");
    snapshot["device_traces"][0][0]["pool_id"] = json!([0, 0]);
    assert_eq!(rule(read(&pickled(&snapshot))), matching("lowest_address"));
}

#[test]
fn a_failure_names_the_private_pool() {
    for report in [report("graph_oom"), without_pool_ids("graph_oom")] {
        assert_says(&report, &["320 MiB was in private pool (1, 0), with 316 MiB unallocated"]);
        assert!(!report.to_string().contains("ragmentation"), "{report}");
        let failure = &report.to_json()["devices"][0]["failure"];
        let cause = json!({ "cause": "full", "is_due_to_private_pools": true });
        assert_eq!(fields(failure, &["cause", "is_due_to_private_pools"]), cause);
        assert_eq!(column(&failure["private_pools"], "id"), json!([[1, 0]]));
    }
    assert_eq!(report("full").to_json()["devices"][0]["failure"]["is_due_to_private_pools"], false);
}

/// `snapshots.rs` compares the replays of the files as they are with PyTorch's own figures.
#[test]
fn older_files_replay_as_those_that_name_their_pools() {
    let programs = include_str!("pools.py")
        .lines()
        .filter_map(|line| line.strip_prefix("def ")?.strip_suffix("():"));
    assert!(programs.clone().count() > 7);
    for name in programs {
        let [named, older] = [report(name), without_pool_ids(name)].map(|report| report.to_json());
        assert_eq!(older["devices"][0]["replay_matches"], true, "{name}");
        for field in ["peak_reserved", "fits"] {
            assert_eq!(
                column(&older["replays"], field),
                column(&named["replays"], field),
                "{name}"
            );
        }
        assert_eq!((&named["growth"], &older["growth"]), (&json!([]), &json!([])), "{name}");
    }
    assert_says(&without_pool_ids("graphs_outlive_empty_cache"), &["are inferred"]);
}

#[test]
fn ordinary_streams_are_not_taken_for_pools() {
    for name in ["streams", "shuffled-0", "shuffled-0.max"] {
        assert_eq!(without_pool_ids(name).to_string(), report(name).to_string(), "{name}");
    }
}
