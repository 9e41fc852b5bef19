use std::fs::{self, File};
use std::io::{Cursor, Write};
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;
use tempfile::TempDir;
use walkdir::WalkDir;

/// Lesson 01's exercises, and their points.
pub const EXERCISES: [(&str, u64); 5] = [
    ("graph_bytes", 10),
    ("freed_by_moving", 10),
    ("gallery", 15),
    ("saliency", 15),
    ("tag_archive", 20),
];

pub fn checkout() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).ancestors().nth(2).unwrap().into()
}

pub fn target() -> &'static Path {
    Path::new(env!("CARGO_TARGET_TMPDIR")).parent().unwrap()
}

pub fn read(path: impl AsRef<Path>) -> String {
    let path = path.as_ref();
    fs::read_to_string(path).unwrap_or_else(|error| panic!("{}: {error}", path.display()))
}

pub fn write(path: impl AsRef<Path>, bytes: impl AsRef<[u8]>) {
    fs::create_dir_all(path.as_ref().parent().unwrap()).unwrap();
    fs::write(path, bytes).unwrap();
}

pub fn json(path: impl AsRef<Path>) -> Value {
    serde_json::from_str(&read(path)).unwrap()
}

/// Every file under a folder, as a path from it.
pub fn files(folder: &Path) -> Vec<PathBuf> {
    let entries = WalkDir::new(folder).sort_by_file_name().into_iter().map(Result::unwrap);
    let files = entries.filter(|entry| entry.file_type().is_file());
    files.map(|entry| entry.path().strip_prefix(folder).unwrap().into()).collect()
}

pub fn copy(from: &Path, to: &Path) {
    files(from).iter().for_each(|file| write(to.join(file), fs::read(from.join(file)).unwrap()));
}

/// Gives each file that is the same as the checkout's its date too, so that cargo can reuse builds.
pub fn backdate(folder: &Path) {
    for file in files(folder) {
        let (original, copy) = (checkout().join(&file), folder.join(&file));
        if fs::read(&original).ok() == fs::read(&copy).ok() {
            let date = original.metadata().unwrap().modified().unwrap();
            File::options().write(true).open(copy).unwrap().set_modified(date).unwrap();
        }
    }
}

/// Starts a target folder with the libraries that the checkout has built, for a course that was
/// [`backdate`]d. The compiler replaces a library and never writes into one, so links are safe.
#[cfg_attr(not(unix), allow(dead_code, reason = "the handout is tried only on Unix"))]
pub fn reuse_libraries(new_target: &Path) {
    for part in ["debug/.fingerprint", "debug/build", "debug/deps"] {
        let (from, to) = (target().join(part), new_target.join(part));
        // Other tests are building there, and cargo builds again whatever is missed here.
        let reuse = |file: &Path| {
            let copy = to.join(file.strip_prefix(&from).unwrap());
            fs::create_dir_all(copy.parent().unwrap())?;
            match file.extension().and_then(|ending| ending.to_str()) {
                Some("rlib" | "rmeta" | "so" | "dylib" | "dll") => fs::hard_link(file, copy),
                _ if part == "debug/deps" => Ok(()),
                _ => {
                    fs::copy(file, &copy)?;
                    File::options()
                        .write(true)
                        .open(copy)?
                        .set_modified(file.metadata()?.modified()?)
                }
            }
        };
        let files = WalkDir::new(&from).into_iter().flatten().filter(|it| it.file_type().is_file());
        files.for_each(|file| drop(reuse(file.path())));
    }
}

/// An exercise's place in a checkout.
pub fn place(exercise: &str) -> String {
    format!("lessons/lesson01/src/exercises/{exercise}.rs")
}

pub fn starter(exercise: &str) -> String {
    let starters = json(checkout().join("lessons/lesson01/starters.json"));
    starters["exercises"][exercise].as_str().unwrap().into()
}

pub fn reference(exercise: &str) -> String {
    read(checkout().join(place(exercise).replace("lessons/", "solutions/")))
}

/// An answer to `saliency` that runs `code` first.
#[cfg(target_os = "linux")]
pub fn run_first(answer: String, code: &str) -> String {
    let start = "-> Result<Tensor> {";
    assert!(answer.contains(start));
    answer.replacen(start, &format!("{start} {code}"), 1)
}

pub fn solve_all(submission: &Path) {
    EXERCISES.iter().for_each(|(name, _)| write(submission.join(place(name)), reference(name)));
}

/// A starter that was worked on, and still fails.
pub fn attempt(exercise: &str) -> String {
    starter(exercise) + "// I could not find it.\n"
}

/// A zip file, compressed as real ones are.
pub fn zip_of(files: impl IntoIterator<Item = (impl ToString, impl AsRef<[u8]>)>) -> Vec<u8> {
    let mut zip = zip::ZipWriter::new(Cursor::new(Vec::new()));
    let options = zip::write::SimpleFileOptions::default();
    let options = options.compression_method(zip::CompressionMethod::Deflated);
    for (name, bytes) in files {
        zip.start_file(name.to_string(), options).unwrap();
        zip.write_all(bytes.as_ref()).unwrap();
    }
    zip.finish().unwrap().into_inner()
}

pub fn mark<'a>(report: &'a Value, exercise: &str) -> &'a Value {
    report["exercises"].as_array().unwrap().iter().find(|mark| mark["name"] == exercise).unwrap()
}

/// Returns all that it printed.
#[track_caller]
pub fn expect_status(command: &mut Command, status: i32) -> String {
    let output = command.output().unwrap_or_else(|error| panic!("cannot run {command:?}: {error}"));
    let text = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    assert_eq!(output.status.code(), Some(status), "{command:?}\n{text}");
    text
}

pub fn vramlings(course: &Path) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_vramlings"));
    command.current_dir(course).env("NO_COLOR", "1");
    command
}

/// A course of lesson 01 alone, in a folder of its own that tests may also put their files in.
pub struct Course {
    _folder: TempDir,
    pub root: PathBuf,
}

impl Course {
    pub fn new() -> Course {
        let folder = TempDir::new().unwrap();
        let root = folder.path().join("cours d'été");
        for part in [
            "engine",
            "kernels",
            "tests/dylib",
            "tests/harness",
            "book/pins",
            "lessons/lesson01",
            "solutions/lesson01",
        ] {
            copy(&checkout().join(part), &root.join(part));
        }
        write(root.join("Cargo.lock"), read(checkout().join("Cargo.lock")));
        let mut manifest: toml::Table = read(checkout().join("Cargo.toml")).parse().unwrap();
        let workspace = manifest["workspace"].as_table_mut().unwrap();
        workspace.remove("default-members");
        workspace["members"] = vec!["engine", "lessons/*", "solutions/*", "tests/*"].into();
        write(root.join("Cargo.toml"), manifest.to_string());
        backdate(&root);
        Course { _folder: folder, root }
    }

    /// The engine is the checkout's, file for file, so its build is taken from there.
    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = vramlings(&self.root);
        // No grade may depend on these, with which no check could pass.
        command.envs([("VRAMLINGS_DEVICE", "dry"), ("VRAMLINGS_SEED", "none")]);
        command.args(arguments).env("CARGO_TARGET_DIR", target());
        command
    }

    #[track_caller]
    pub fn run(&self, arguments: &[&str], status: i32) -> String {
        expect_status(&mut self.command(arguments), status)
    }

    /// Grading's folder for this course, which shares its target folder with others.
    pub fn scratch(&self) -> PathBuf {
        let root = self.root.canonicalize().unwrap();
        let root = root.as_os_str().as_encoded_bytes();
        let digest = hmac_sha256::Hash::hash(&[&(root.len() as u64).to_le_bytes(), root].concat());
        target()
            .join("grade")
            .join(format!("{:016x}", u64::from_be_bytes(digest[..8].try_into().unwrap())))
    }

    /// Grades the folder `class`, into `grades.csv` and `reports`.
    #[track_caller]
    pub fn grade_class(&self, more: &[&str]) -> String {
        let arguments =
            ["grade", "--class", "class", "--csv", "grades.csv", "--reports", "reports"];
        self.run(&[&arguments, more].concat(), 0)
    }

    pub fn student(&self, name: &str) -> PathBuf {
        self.root.join("class").join(name)
    }

    pub fn report(&self, student: &str) -> Value {
        json(self.root.join("reports").join(student).join("report.json"))
    }

    pub fn gradebook(&self) -> Vec<Vec<String>> {
        self.sheet("grades.csv")
    }

    pub fn sheet(&self, name: &str) -> Vec<Vec<String>> {
        let mut builder = csv::ReaderBuilder::new();
        let reader = builder.has_headers(false).from_path(self.root.join(name)).unwrap();
        reader.into_records().map(|row| row.unwrap().iter().map(Into::into).collect()).collect()
    }
}

impl Drop for Course {
    fn drop(&mut self) {
        let _ = fs::remove_dir_all(self.scratch());
    }
}
