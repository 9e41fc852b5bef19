//! The source files that the compiler's locations name.

pub use vramlings_engine::explain::read_source as read;

/// A file's name with `/` between its parts. On Windows the compiler writes `\`.
pub fn portable(file: &str) -> String {
    file.replace('\\', "/")
}

#[test]
fn a_name_with_backslashes_finds_its_file() {
    assert!(read("engine\\trace\\src\\source.rs").unwrap().contains("pub fn portable"));
}
