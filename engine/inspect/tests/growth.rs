//! The programs of `loops.py`: which grow, which do not, and which are too short to tell.

mod support;

use serde_json::json;
use vramlings_engine::KIB;

use support::*;

/// The tensor of one batch.
const BATCH: usize = 64 * KIB;

fn recordings_in(verdict: &str) -> Vec<String> {
    let files = std::fs::read_dir(folder().join(verdict)).unwrap();
    let names = files.map(|file| file.unwrap().file_name().into_string().unwrap());
    names.map(|name| format!("{verdict}/{}", name.trim_end_matches(".pickle.gz"))).collect()
}

#[test]
fn layers_and_parameters_are_not_steps() {
    let names = recordings_in("too_short");
    assert!(names.len() > 10);
    for name in names {
        let (report, found) = (report(&name), report(&name).to_json());
        assert_eq!(found["growth_verdict"], "too_short", "{name}:\n{report}");
        assert_eq!((&found["growth"], &found["devices"][0]["steps"]), (&json!([]), &json!(null)));
        assert_says(&report, &["too short to tell"]);
    }
}

#[test]
fn healthy_loops_do_not_grow() {
    let older = ["older/a_full_queue", "older/longer_and_longer_batches"].map(String::from);
    let names = [recordings_in("steady"), older.into()].concat();
    assert!(names.len() > 8);
    for name in names {
        let report = report(&name);
        assert_eq!(report.to_json()["growth_verdict"], "steady", "{name}:\n{report}");
        let steps = if name.ends_with("the_last_two_outputs") { 4 } else { 6 };
        assert_says(&report, &[&format!("No line grows over {steps} steps")]);
    }
}

#[test]
fn each_leak_is_found_at_its_line_and_nowhere_else() {
    let row: usize = 256;
    for (name, steps, bytes) in [
        ("growing/without_an_optimizer", 6, 5 * 512),
        // The first step leaves a workspace at the same line.
        ("older/without_an_optimizer", 6, 5 * 512),
        ("growing/every_fifth_step", 20, 4 * BATCH),
        ("growing/evaluation_after_training", 6, 5 * BATCH),
        ("growing/a_longer_and_longer_tensor", 6, (1601 * row).next_multiple_of(512)),
        ("growing/kv_cache", 6, 5 * 8 * row),
        ("growing/beside_a_full_queue", 6, 5 * 512),
        ("growing/plain_tensors", 6, 5 * 4 * KIB),
    ] {
        let found = report(name).to_json();
        let line =
            line_in(include_str!("loops.py"), &format!("# {}", name.split('/').nth(1).unwrap()));
        let columns = ["line", "steps", "bytes"].map(|field| column(&found["growth"], field));
        assert_eq!(json!(columns), json!([[line], [steps], [bytes]]), "{name}");
        assert_eq!(found["growth_verdict"], "growing");
    }
}

#[test]
fn steps_that_only_a_pattern_shows_are_an_estimate() {
    let report = report("growing/nothing_but_calls");
    let growth = &report.to_json()["growth"];
    let line = line_in(include_str!("loops.py"), "# nothing_but_calls");
    assert_eq!(column(growth, "line"), json!([line]));
    assert_eq!(growth[0]["caveats"][0]["accuracy"], "estimate");
    assert_says(&report, &["their number is an estimate"]);
    assert_eq!(support::report("leak").to_json()["growth"][0]["caveats"], json!([]));
}

#[test]
fn a_loop_with_no_model_is_doubted_if_it_may_be_over_layers() {
    let doubt = "may be one over layers";
    for (name, is_doubted) in
        [("growing/one_forward_by_hand", true), ("growing/plain_tensors", false)]
    {
        let (text, growth) =
            (report(name).to_string(), report(name).to_json()["growth"].to_string());
        assert_eq!([text.contains(doubt), growth.contains(doubt)], [is_doubted; 2], "{name}");
    }
}

#[test]
fn growth_with_no_line_is_in_the_json_too() {
    let found = report("growing/in_backward").to_json();
    assert_eq!((&found["growth_verdict"], &found["growth"]), (&json!("growing"), &json!([])));
    assert_eq!(found["devices"][0]["growth_without_line"], 5 * 64 * 64 * 4);
}
