//! Files and folders, whether they are on the disk or in an archive.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, Read};
use std::path::PathBuf;
use std::rc::Rc;

use super::archive::Member;

/// A name has no more parts than this, so that a tree is never too deep to walk.
const MAX_PARTS: usize = 64;

#[derive(Clone)]
pub enum Node {
    Disk(PathBuf),
    /// A folder in an archive.
    Folder(Rc<[Item]>),
    Member(Member),
    /// A symbolic link in an archive.
    Link,
}

#[derive(Clone)]
pub struct Item {
    pub name: String,
    pub node: Node,
}

impl Node {
    /// The tree of an archive's files. Their names are only labels: none is ever used as a path.
    pub fn of_members(members: &[(String, Node)]) -> Node {
        let split = members.iter().map(|(name, node)| {
            let parts = name.splitn(MAX_PARTS, ['/', '\\']);
            (parts.filter(|part| !["", ".", ".."].contains(part)).collect::<Vec<_>>(), node)
        });
        let split: Vec<_> = split.collect();
        Node::of_paths(split.iter().map(|(parts, node)| (&parts[..], *node)).collect())
    }

    fn of_paths(paths: Vec<(&[&str], &Node)>) -> Node {
        let (mut items, mut folders) = (Vec::new(), BTreeMap::<&str, Vec<_>>::new());
        for (parts, node) in paths {
            match parts {
                [] => {}
                [name] => items.push(Item { name: name.to_string(), node: node.clone() }),
                [folder, rest @ ..] => folders.entry(folder).or_default().push((rest, node)),
            }
        }
        let folder =
            |(name, paths): (&str, _)| Item { name: name.into(), node: Node::of_paths(paths) };
        items.extend(folders.into_iter().map(folder));
        Node::Folder(items.into())
    }

    pub fn is_folder(&self) -> bool {
        match self {
            Node::Disk(path) => path.is_dir(),
            node => matches!(node, Node::Folder(_)),
        }
    }

    /// What is in a folder, by name.
    pub fn children(&self) -> io::Result<Vec<Item>> {
        let item = |entry: std::fs::DirEntry| Item {
            name: entry.file_name().to_string_lossy().into(),
            node: Node::Disk(entry.path()),
        };
        let mut items = match self {
            Node::Disk(path) => {
                path.read_dir()?.map(|it| it.map(item)).collect::<io::Result<_>>()?
            }
            Node::Folder(items) => items.to_vec(),
            Node::Member(_) | Node::Link => Vec::new(),
        };
        items.sort_by(|one, other| one.name.cmp(&other.name));
        Ok(items)
    }

    /// Lends a file's bytes to `reader`.
    pub fn read<T>(&self, reader: impl FnOnce(&mut dyn Read) -> T) -> io::Result<T> {
        match self {
            // To open a pipe would be to wait for ever.
            Node::Disk(path) if path.is_file() => Ok(reader(&mut File::open(path)?)),
            Node::Member(member) => member.read(reader),
            Node::Link => Err(io::Error::other("it is a symbolic link")),
            Node::Disk(_) | Node::Folder(_) => Err(io::Error::other("it is not an ordinary file")),
        }
    }
}
