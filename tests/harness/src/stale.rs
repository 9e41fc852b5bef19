//! Keeps a program from judging another text than the one on disk.
//!
//! Cargo goes by the dates of files, so it misses one that arrives with an old date, such as a
//! backup that is moved back. The program therefore carries the texts that it was built from.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use vramlings_trace::source;

/// Source files as the compiler read them.
#[doc(hidden)]
pub struct BuiltFrom {
    /// The file that their names start from, as `file!` gives it.
    pub beside: &'static str,
    pub files: &'static [(&'static str, &'static [u8])],
}

impl BuiltFrom {
    /// An error names a file that has changed. It gets today's date, so that cargo will see it.
    pub(crate) fn ensure_current(&self) -> Result<(), String> {
        // Away from cargo, as on a machine that has only the program, there is nothing to compare.
        let Some(package) = std::env::var_os("CARGO_MANIFEST_DIR") else { return Ok(()) };
        let beside = PathBuf::from(source::portable(self.beside));
        let Some(root) = Path::new(&package).ancestors().find(|it| it.join(&beside).exists())
        else {
            return Ok(());
        };
        let mut files = self.files.iter().map(|(name, text)| (beside.with_file_name(name), text));
        let changed =
            files.find(|(name, text)| fs::read(root.join(name)).is_ok_and(|it| it != **text));
        let Some((name, _)) = changed else { return Ok(()) };
        let file = File::options().append(true).open(root.join(&name));
        let advice = match file.and_then(|file| file.set_modified(SystemTime::now())) {
            Ok(()) => "Run the same command again.",
            Err(_) => "Save it again, so that cargo sees the change.",
        };
        Err(format!("{} is not the text that this was built from. {advice}", name.display()))
    }
}
