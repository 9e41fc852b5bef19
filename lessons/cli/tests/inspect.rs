//! `vramlings inspect`, outside any course. `engine/inspect` tests what it finds.

use std::fs;
use std::path::Path;
use std::process::{Command, Output};

use serde_json::{Value, json};
use tempfile::TempDir;

/// A folder with nothing in it but a copy of a recording, as `run.pickle`.
fn folder_with(recording: &str) -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    let recordings =
        Path::new(env!("CARGO_MANIFEST_DIR")).join("../../engine/inspect/tests/recordings");
    fs::copy(recordings.join(recording), folder.path().join("run.pickle")).unwrap();
    folder
}

fn inspect(folder: &TempDir, arguments: &str) -> Output {
    let mut command = Command::new(env!("CARGO_BIN_EXE_vramlings"));
    command.arg("inspect").args(arguments.split(' ')).current_dir(folder).output().unwrap()
}

#[test]
fn it_writes_json_and_a_page() {
    let folder = folder_with("fragmented.pickle");
    let flags = "--allocator max_split_size_mb:400 --memory 1GiB --json a/b.json --html b.html";
    let output = inspect(&folder, &format!("run.pickle {flags}"));
    assert!(output.status.success(), "{output:?}");
    let found: Value =
        serde_json::from_slice(&fs::read(folder.path().join("a/b.json")).unwrap()).unwrap();
    let added = json!({ "allocator": "max_split_size_mb:400", "peak_reserved": 700 << 20, "fits": true, "saves": 0 });
    assert_eq!(found["version"], 1);
    for (field, value) in added.as_object().unwrap() {
        assert_eq!(&found["replays"][5][field], value, "{field}");
    }
    let page = fs::read_to_string(folder.path().join("b.html")).unwrap();
    assert!(page.contains("<figure class=\"vram\">") && page.contains("This is fragmentation"));
}

#[test]
fn bad_arguments_are_named_and_the_snapshot_is_never_overwritten() {
    let folder = folder_with("fragmented.pickle");
    for (arguments, cause) in [
        ("missing.pickle", "cannot read missing.pickle"),
        ("run.pickle --allocator max_split_size_mb:2", "a whole number from 20 up"),
        ("run.pickle --memory 24", "with its unit"),
        ("run.pickle --json ./run.pickle", "it is the input run.pickle"),
    ] {
        let output = inspect(&folder, arguments);
        assert_eq!(output.status.code(), Some(2), "{output:?}");
        assert!(String::from_utf8_lossy(&output.stderr).contains(cause), "{output:?}");
    }
    assert!(inspect(&folder, "run.pickle").status.success());
}

#[test]
#[cfg(unix)]
fn no_name_or_link_lets_an_output_replace_another_file() {
    let folder = folder_with("fragmented.pickle");
    let path = |name: &str| folder.path().join(name);
    let snapshot = fs::read(path("run.pickle")).unwrap();
    fs::hard_link(path("run.pickle"), path("hard")).unwrap();
    std::os::unix::fs::symlink("run.pickle", path("soft")).unwrap();
    std::os::unix::fs::symlink("new", path("dangling")).unwrap();
    for (arguments, cause) in [
        ("run.pickle --json hard", "it is the input run.pickle"),
        ("run.pickle --html soft", "it is the input run.pickle"),
        ("soft --json a/../run.pickle", "it is the input soft"),
        ("run.pickle --html new --json ./new", "it is also the output new"),
        ("run.pickle --html dangling --json new", "it is also the output dangling"),
        // The two names are swapped.
        ("found.json --json run.pickle", "cannot read found.json"),
    ] {
        let output = inspect(&folder, arguments);
        assert_eq!((output.status.code(), &*output.stdout), (Some(2), &[][..]), "{output:?}");
        assert!(String::from_utf8_lossy(&output.stderr).contains(cause), "{output:?}");
        assert!(fs::read(path("run.pickle")).unwrap() == snapshot && !path("new").exists());
    }
}

#[test]
fn a_run_that_fails_leaves_no_earlier_json() {
    let folder = folder_with("fragmented.pickle");
    for failing in ["missing", "run.pickle --allocator x", "run.pickle --html run.pickle"] {
        assert!(inspect(&folder, "run.pickle --json found").status.success());
        assert_eq!(inspect(&folder, &format!("{failing} --json found")).status.code(), Some(2));
        assert!(!folder.path().join("found").exists(), "{failing}");
    }
}

#[test]
#[cfg(target_os = "linux")]
fn a_report_that_cannot_be_written_is_an_error() {
    let folder = folder_with("fragmented.pickle");
    assert_eq!(inspect(&folder, "run.pickle --json /dev/full").status.code(), Some(2));
    let mut command = Command::new(env!("CARGO_BIN_EXE_vramlings"));
    command.args(["inspect", "run.pickle"]).current_dir(&folder);
    let output = command.stdout(fs::File::create("/dev/full").unwrap()).output().unwrap();
    assert_eq!(output.status.code(), Some(2));
    assert!(String::from_utf8_lossy(&output.stderr).contains("the standard output"), "{output:?}");
}

#[test]
fn the_size_on_a_box_is_less_room_and_says_so() {
    let folder = folder_with("mempool.pickle");
    for (size, phrase, accuracy) in
        [("24GB", "has the least room", "exact"), ("7GB", "The room is an estimate", "estimate")]
    {
        let output = inspect(&folder, &format!("run.pickle --memory {size} --json found"));
        assert!(String::from_utf8_lossy(&output.stdout).contains(phrase), "{output:?}");
        let found: Value =
            serde_json::from_slice(&fs::read(folder.path().join("found")).unwrap()).unwrap();
        assert_eq!([&found["room"]["accuracy"], &found["replays"][0]["accuracy"]], [accuracy; 2]);
    }
}

#[test]
fn the_book_shows_real_output() {
    let figure = |name: &str| {
        let output = inspect(&folder_with(&format!("{name}.pickle")), "run.pickle");
        let text = String::from_utf8(output.stdout).unwrap();
        format!("ANCHOR: {name}\n{text}ANCHOR_END: {name}\n")
    };
    let figures = ["leak", "fragmented", "graph_oom", "late"].map(figure).concat();
    insta::with_settings!({
        snapshot_path => "../../../book/figures",
        prepend_module_to_snapshot => false,
        omit_expression => true,
    }, { insta::assert_snapshot!("inspect", figures) });
}
