//! Real PyTorch's snapshots, against what that PyTorch reported. `record.py` made both.

mod support;

use std::path::PathBuf;

use serde_json::{Value, json};
use vramlings_engine::MIB;
use vramlings_inspect::{Options, Report};

use support::*;

fn line_of(text: &str) -> usize {
    line_in(include_str!("programs.py"), text)
}

/// `VRAMLINGS_SNAPSHOTS` may name another folder that `record.py` has filled.
#[test]
fn a_replay_reserves_what_pytorch_did_under_those_settings() {
    let folder = std::env::var_os("VRAMLINGS_SNAPSHOTS").map_or_else(folder, PathBuf::from);
    let runs: Vec<Value> =
        serde_json::from_slice(&std::fs::read(folder.join("runs.json")).unwrap()).unwrap();
    let (mut compared, mut wrong) = (0, Vec::new());
    for recorded in &runs {
        let Some(file) = recorded["file"].as_str() else { continue };
        if recorded["requests"] == 0 {
            continue;
        }
        // Only a snapshot with a failure shows the size of the card.
        let memory = (recorded["fits"] == true).then_some(512 * MIB);
        let bytes = std::fs::read(folder.join(file)).unwrap();
        let found =
            Report::new(&bytes, &Options { memory, ..Options::default() }).unwrap().to_json();
        let gpu = &found["devices"][0];
        let figures = |of: &Value| json!([of["peak"], of["peak_reserved"]]);
        // These two have their peaks before their histories.
        let has_peak = !["late.pickle", "late_oom.pickle"].contains(&file);
        if has_peak && figures(gpu) != figures(recorded) || gpu["replay_matches"] != true {
            wrong.push(format!("{file}: {} {}", figures(gpu), gpu["replay_matches"]));
        }
        // Only a whole history holds all of the requests.
        let is_comparable = |run: &&Value| {
            run["program"] == recorded["program"]
                && recorded["program"] != "cut_off"
                && has_peak
                && run["requests"].as_u64() <= recorded["requests"].as_u64()
        };
        for run in runs.iter().filter(is_comparable) {
            let expected = json!({
                "allocator": run["allocator"],
                "peak_reserved": run["peak_reserved"],
                "fits": run["fits"],
            });
            let mut rows = gpu["replays"].as_array().unwrap().iter();
            if !rows.any(|row| fields(row, &["allocator", "peak_reserved", "fits"]) == expected) {
                wrong.push(format!("{file}: {expected} is not in {}", gpu["replays"]));
            }
            compared += 1;
        }
    }
    println!("{compared} replays compared");
    assert!(
        wrong.is_empty() && compared > 40,
        "{} of {compared}:\n{}",
        wrong.len(),
        wrong.join("\n")
    );
}

#[test]
fn the_line_that_leaks_is_the_only_one_that_grows() {
    for (name, steps, each) in [("leak", 5, 8), ("full", 6, 48), ("cut_off", 6, 8)] {
        let found = report(name).to_json();
        let bytes = (steps - 1) * each * MIB;
        let growth = json!({ "file": "programs.py", "line": line_of("# grows"), "bytes": bytes, "device": 0 });
        let rows = found["growth"].as_array().unwrap().iter();
        let rows: Value =
            rows.map(|row| fields(row, &["file", "line", "bytes", "device"])).collect();
        assert_eq!(rows, json!([growth]), "{name}");
        assert_eq!(found["devices"][0]["steps"], steps, "{name}");
    }
}

#[test]
fn optimizer_state_batches_of_several_sizes_and_layers_are_not_growth() {
    for name in ["steady", "one_deep_pass"] {
        assert_eq!(report(name).to_json()["growth"], json!([]), "{name}");
    }
    assert_says(&report("steady"), &["No line grows over 6 steps"]);
}

#[test]
fn the_peak_is_divided_among_the_users_lines_and_backward() {
    let found = report("leak").to_json();
    let rows = found["devices"][0]["at_peak"].as_array().unwrap();
    let total: u64 = rows.iter().map(|row| row["bytes"].as_u64().unwrap()).sum();
    assert_eq!(found["devices"][0]["peak"], total);
    assert_eq!(
        (&rows[1]["line"], &rows[1]["bytes"]),
        (&json!(line_of("# grows")), &json!(32 * MIB))
    );
    assert!(rows.iter().all(|row| row["file"] == "programs.py" || row["file"].is_null()));
    assert_says(&report("leak"), &["no Python stack, as in backward"]);
}

#[test]
fn a_failure_is_a_full_card_or_fragmentation() {
    let full = report("full");
    assert_says(&full, &["The card is full", "lesson 01", "The history ends at the failure."]);
    assert!(!full.to_string().contains("ragmentation"));
    assert_eq!(full.to_json()["devices"][0]["failure"]["cause"], "full");

    let largest = "the largest cached block is 298 MiB";
    assert_says(&report("fragmented"), &[largest, "lesson 11", "fits so far  expandable_segments"]);
}

#[test]
fn each_gpu_has_its_own_answers() {
    let found = report("streams").to_json();
    assert_eq!(found["devices"][1]["peak"], 23 * MIB);
    assert_eq!(found["devices"][1]["steps"], 4);
    assert_eq!(
        (&found["growth"][0]["device"], &found["growth"][0]["bytes"]),
        (&json!(1), &json!(15 * MIB))
    );
    assert_eq!(found["growth"][0]["line"], line_of("return torch.empty"));
}

#[test]
fn what_a_snapshot_lacks_is_said() {
    assert_says(&report("no_history"), &["has no history", "_record_memory_history()"]);
    assert_eq!(report("no_history").to_json()["replays"], json!([]));
    assert_says(&report("no_stacks"), &["no stack was recorded", "Growth cannot be judged"]);
    assert_says(&report("cut_off"), &["was cut off", "are estimates"]);
    for (name, verdict, accuracy) in [
        ("no_history", "no_history", "lower bound"),
        ("no_stacks", "no_stacks", "exact"),
        ("cut_off", "growing", "lower bound"),
        ("one_deep_pass", "too_short", "exact"),
    ] {
        let found = report(name).to_json();
        assert_eq!(found["growth_verdict"], verdict, "{name}");
        assert_eq!(found["devices"][0]["accuracy"], accuracy, "{name}");
    }
}

#[test]
fn a_setting_can_be_added_or_refused() {
    let bytes = std::fs::read(folder().join("fragmented.pickle")).unwrap();
    let with = |settings: &str| Options { settings: vec![settings.into()], memory: None };
    let found = Report::new(&bytes, &with("max_split_size_mb:400")).unwrap().to_json();
    let added = found["replays"].as_array().unwrap().last().unwrap();
    assert_eq!(
        (&added["allocator"], &added["fits"]),
        (&json!("max_split_size_mb:400"), &json!(false))
    );
    let refusal = Report::new(&bytes, &with("backend:cudaMallocAsync")).err().unwrap();
    assert!(refusal.to_string().contains("\"backend\" is not a setting here"), "{refusal}");
}
