//! The source files that the compiler's locations name.

use std::cell::RefCell;
use std::collections::HashMap;
use std::panic::Location;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::OnceLock;
use std::{env, fs};

use rustc_hash::FxHashMap;

use super::statement::{Code, Statement};

thread_local! {
    static FILES: RefCell<FxHashMap<&'static str, Option<Rc<Source>>>> = RefCell::default();
}

static GIVEN: OnceLock<HashMap<String, String>> = OnceLock::new();

/// For a confined check, which can open no file: the text of each, by its name with `/` in it.
#[doc(hidden)]
pub fn give_sources(files: HashMap<String, String>) {
    GIVEN.get_or_init(|| files);
}

/// The compiler's paths start at the workspace, which is the current folder or one above it.
fn find(file: &str) -> Option<PathBuf> {
    let file = file.replace('\\', "/");
    let starts =
        env::var_os("CARGO_MANIFEST_DIR").map(PathBuf::from).into_iter().chain(env::current_dir());
    starts.into_iter().find_map(|start| {
        start.ancestors().map(|root| root.join(&file)).find(|path| path.is_file())
    })
}

/// The text of a file that a [`Location`](std::panic::Location) names.
#[doc(hidden)]
pub fn read_source(file: &str) -> Option<String> {
    if let Some(files) = GIVEN.get() {
        return files.get(&file.replace('\\', "/")).cloned();
    }
    let bytes = fs::read(find(file)?).ok()?;
    Some(String::from_utf8_lossy(&bytes).trim_start_matches('\u{feff}').into())
}

pub(super) struct Source {
    text: String,
    code: Code,
}

impl Source {
    /// `None` for a file that was saved after the program was built, as its lines may have moved.
    pub fn as_built(file: &'static str) -> Option<Rc<Source>> {
        let saved = |path: &Path| path.metadata().and_then(|data| data.modified()).ok();
        let load = || {
            let is_as_built =
                GIVEN.get().is_some() || saved(&find(file)?)? <= saved(&env::current_exe().ok()?)?;
            let text = read_source(file).filter(|_| is_as_built)?;
            Some(Rc::new(Source { code: Code::new(&text), text }))
        };
        FILES.try_with(|files| files.borrow_mut().entry(file).or_insert_with(load).clone()).ok()?
    }

    pub fn line(&self, number: u32) -> Option<&str> {
        self.text.lines().nth(number as usize - 1).map(str::trim)
    }

    pub fn statement_at(&self, call: &Location) -> Option<Statement> {
        self.code.statement(call.line(), call.column())
    }
}
