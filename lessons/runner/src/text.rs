//! Reading text files as editors really save them.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result, ensure};

/// No manifest or exercise comes near this.
const MAX_BYTES: u64 = 1 << 20;

/// UTF-8, or UTF-16 with a byte-order mark, with the mark gone and every line ending in `\n`.
pub fn read(path: &Path) -> Result<String> {
    let attempt = || {
        let mut bytes = Vec::new();
        File::open(path)?.take(MAX_BYTES + 1).read_to_end(&mut bytes)?;
        ensure!(bytes.len() as u64 <= MAX_BYTES, "it is larger than the limit of 1 MiB");
        decode(&bytes)
    };
    attempt().with_context(|| format!("cannot read {}", path.display()))
}

pub fn decode(bytes: &[u8]) -> Result<String> {
    let (text, encoding, is_malformed) = encoding_rs::UTF_8.decode(bytes);
    ensure!(!is_malformed, "it is not {}; save it as UTF-8", encoding.name());
    Ok(text.replace("\r\n", "\n").replace('\r', "\n"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn marks_and_line_endings_make_no_difference() {
        let utf16: Vec<u8> = "\u{feff}é\r\nb".encode_utf16().flat_map(u16::to_le_bytes).collect();
        for saved in ["é\nb".as_bytes(), "\u{feff}é\r\nb".as_bytes(), "é\rb".as_bytes(), &utf16]
        {
            assert_eq!(decode(saved).unwrap(), "é\nb");
        }
    }

    #[test]
    fn another_encoding_is_named_as_the_cause() {
        assert!(decode(b"caf\xe9").unwrap_err().to_string().contains("not UTF-8"));
    }
}
