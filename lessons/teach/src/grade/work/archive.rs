//! Reading zip and tar files where they are. Only an archive inside another, or a compressed tar
//! file, is written out: to a file in the scratch folder that has no name.

use std::cell::{Cell, RefCell};
use std::fs::File;
use std::io::{self, BufReader, Read, Seek, SeekFrom, Write};
use std::path::Path;
use std::rc::Rc;

use anyhow::{Context, Result};
use flate2::read::MultiGzDecoder;
use zip::ZipArchive;

use super::tree::Node;

/// These are for all the archives of one submission together.
const MAX_UNPACKED_GIB: u64 = 1;
const MAX_ARCHIVES: usize = 128;
const MAX_MEMBERS: usize = 500_000;
/// The library keeps an archive's list of files in memory.
const MAX_LIST_MIB: u64 = 64;

const READ: [&str; 4] = [".zip", ".tar", ".tgz", ".gz"];
const NOT_READ: [&str; 5] = [".7z", ".rar", ".xz", ".bz2", ".zst"];

/// An archive's name without its ending. `None` for any other file.
pub fn stem(name: &str) -> Option<&str> {
    let lower = name.to_ascii_lowercase();
    let stem = READ.iter().chain(&NOT_READ).find_map(|ending| lower.strip_suffix(ending))?;
    Some(&name[..stem.strip_suffix(".tar").unwrap_or(stem).len()])
}

#[derive(Clone)]
pub enum Member {
    Zip { archive: Rc<RefCell<ZipArchive<Metered>>>, index: usize },
    Tar { file: Rc<File>, start: u64, size: u64 },
}

impl Member {
    pub fn read<T>(&self, reader: impl FnOnce(&mut dyn Read) -> T) -> io::Result<T> {
        match self {
            Member::Zip { archive, index } => {
                Ok(reader(&mut archive.borrow_mut().by_index(*index)?))
            }
            Member::Tar { file, start, size } => {
                let mut file: &File = file;
                file.seek(SeekFrom::Start(*start))?;
                Ok(reader(&mut file.take(*size)))
            }
        }
    }
}

/// Opens the archives of one submission, within the limits.
pub struct Unpacker<'a> {
    scratch: &'a Path,
    bytes_left: u64,
    archives_left: usize,
    members_left: usize,
}

impl Unpacker<'_> {
    pub fn new(scratch: &Path) -> Unpacker<'_> {
        let bytes_left = MAX_UNPACKED_GIB << 30;
        Unpacker { scratch, bytes_left, archives_left: MAX_ARCHIVES, members_left: MAX_MEMBERS }
    }

    /// The inner error is the archive's fault. The outer one is this machine's.
    pub fn open(&mut self, name: &str, node: &Node) -> Result<io::Result<Node>> {
        let ending = READ.into_iter().find(|ending| name.to_ascii_lowercase().ends_with(ending));
        let Some(ending) = ending else {
            return Ok(Err(io::Error::other("only zip, tar and tar.gz files are read")));
        };
        if self.archives_left == 0 {
            return Ok(Err(past_the_limit(format!("{MAX_ARCHIVES} archives"))));
        }
        self.archives_left -= 1;
        let file = match node {
            _ if ending.ends_with("gz") => node.read(|it| self.copy(&mut MultiGzDecoder::new(it))),
            Node::Disk(path) if path.is_file() => Ok(Ok(File::open(path))),
            _ => node.read(|bytes| self.copy(bytes)),
        };
        let file = file
            .unwrap_or_else(|error| Ok(Err(error)))
            .with_context(|| format!("cannot unpack {name:?} in {}", self.scratch.display()))?;
        let list = if ending == ".zip" { zip_members } else { tar_members };
        Ok(file.and_then(|file| list(file, self.members_left)).and_then(|members| {
            let left = self.members_left.checked_sub(members.len());
            self.members_left = left.unwrap_or(0);
            left.ok_or_else(|| past_the_limit(format!("{MAX_MEMBERS} packed files")))?;
            Ok(Node::of_members(&members))
        }))
    }

    /// Unlike `io::copy`, this tells a damaged archive from a full disk.
    fn copy(&mut self, bytes: &mut dyn Read) -> Result<io::Result<File>> {
        let (mut file, mut chunk) = (tempfile::tempfile_in(self.scratch)?, vec![0; 1 << 16]);
        loop {
            match bytes.read(&mut chunk) {
                Ok(0) => return Ok(file.rewind().map(|()| file)),
                Ok(count) if count as u64 > self.bytes_left => {
                    self.bytes_left = 0;
                    return Ok(Err(past_the_limit(format!("{MAX_UNPACKED_GIB} GiB unpacked"))));
                }
                Ok(count) => {
                    self.bytes_left -= count as u64;
                    file.write_all(&chunk[..count])?;
                }
                Err(error) => return Ok(Err(error)),
            }
        }
    }
}

fn past_the_limit(limit: String) -> io::Error {
    io::Error::other(format!("it is past the limit of {limit}"))
}

/// Both lists stop soon after `most` files, and leave folders out.
fn zip_members(file: File, most: usize) -> io::Result<Vec<(String, Node)>> {
    let (file, left) = Metered::new(file);
    let archive = Rc::new(RefCell::new(ZipArchive::new(file)?));
    left.set(u64::MAX);
    let (mut members, count) = (Vec::new(), archive.borrow().len());
    for index in 0..count {
        let mut zip = archive.borrow_mut();
        let entry = zip.by_index_raw(index)?;
        // Some archivers write UTF-8 and do not say so.
        let name = str::from_utf8(entry.name_raw()).unwrap_or(entry.name());
        let member = Node::Member(Member::Zip { archive: archive.clone(), index });
        if !name.ends_with(['/', '\\']) {
            members.push((name.into(), if entry.is_symlink() { Node::Link } else { member }));
        }
        if members.len() > most {
            break;
        }
    }
    Ok(members)
}

fn tar_members(file: File, most: usize) -> io::Result<Vec<(String, Node)>> {
    let (shared, mut members) = (Rc::new(file.try_clone()?), Vec::new());
    for entry in tar::Archive::new(Metered::new(file).0).entries_with_seek()? {
        let entry = entry?;
        let (kind, start) = (entry.header().entry_type(), entry.raw_file_position());
        let name = String::from_utf8_lossy(&entry.path_bytes()).into_owned();
        if kind.is_file() {
            let member = Member::Tar { file: shared.clone(), start, size: entry.size() };
            members.push((name, Node::Member(member)));
        } else if kind.is_symlink() || kind.is_hard_link() {
            members.push((name, Node::Link));
        }
        if members.len() > most {
            break;
        }
    }
    Ok(members)
}

/// A file of which only so much can be read, while its list of files is read.
pub struct Metered {
    file: BufReader<File>,
    left: Rc<Cell<u64>>,
}

impl Metered {
    fn new(file: File) -> (Metered, Rc<Cell<u64>>) {
        let left = Rc::new(Cell::new(MAX_LIST_MIB << 20));
        (Metered { file: BufReader::new(file), left: left.clone() }, left)
    }
}

impl Read for Metered {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.file.read(buffer)?;
        let left = self.left.get().checked_sub(count as u64);
        self.left.set(left.unwrap_or(0));
        left.ok_or_else(|| past_the_limit(format!("{MAX_LIST_MIB} MiB for its list of files")))?;
        Ok(count)
    }
}

impl Seek for Metered {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        self.file.seek(to)
    }
}

#[cfg(test)]
mod tests {
    use flate2::Compression;
    use flate2::write::GzEncoder;

    use super::*;

    #[test]
    fn each_limit_refuses_the_archive_and_a_missing_scratch_folder_is_an_error() {
        let scratch = tempfile::tempdir().unwrap();
        let path = scratch.path().join("work.tar.gz");
        let packed = GzEncoder::new(File::create(&path).unwrap(), Compression::fast());
        let mut tar = tar::Builder::new(packed);
        for name in ["a.rs", "b.rs"] {
            let mut header = tar::Header::new_gnu();
            header.set_size(4096);
            tar.append_data(&mut header, name, &[b' '; 4096][..]).unwrap();
        }
        tar.into_inner().unwrap().finish().unwrap();

        let open = |mut unpacker: Unpacker| unpacker.open("work.tar.gz", &Node::Disk(path.clone()));
        let usual = || Unpacker::new(scratch.path());
        assert_eq!(open(usual()).unwrap().unwrap().children().unwrap().len(), 2);
        for (unpacker, limit) in [
            (Unpacker { bytes_left: 8192, ..usual() }, "1 GiB unpacked"),
            (Unpacker { archives_left: 0, ..usual() }, "128 archives"),
            (Unpacker { members_left: 1, ..usual() }, "500000 packed files"),
        ] {
            assert!(open(unpacker).unwrap().is_err_and(|why| why.to_string().ends_with(limit)));
        }
        assert!(open(Unpacker::new(&scratch.path().join("gone"))).is_err());

        let (mut file, left) = Metered::new(File::open(&path).unwrap());
        left.set(10);
        assert!(file.read_to_end(&mut Vec::new()).is_err());
    }
}
