//! Who handed in what: a class as Canvas or Moodle packs it, or a folder or archive for each student.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::Path;

use anyhow::{Context, Result, ensure};

use super::archive::{self, Unpacker};
use super::label::{self, Label, Platform};
use super::listing::Listing;
use super::names::{lesson_number, without_copy_number};
use super::tree::{Item, Node};

/// How many folders and archives may be around a class.
const MAX_WRAPPERS: usize = 6;

#[derive(Default)]
pub struct Class {
    pub students: Vec<Student>,
    /// What the instructor should look at, and no student's notes would show.
    pub notes: Vec<String>,
}

#[derive(Clone, Default)]
pub struct Student {
    /// As every report shows it.
    pub name: String,
    /// On the learning platform.
    pub id: Option<String>,
    /// What their seed is made from: the name of their folder, or their ID.
    pub seed_source: String,
    /// Other names that an override may use.
    pub aliases: Vec<String>,
    pub files: Vec<Item>,
    pub notes: Vec<String>,
}

impl Student {
    /// The one student whose work is this folder, archive or file.
    pub fn alone(path: &Path, scratch: &Path) -> Result<Student> {
        ensure!(path.exists(), "there is no folder {}", path.display());
        let item = item_at(path)?;
        // With a whole class this would be a note. Here nothing else is left to grade.
        if is_container(&item) {
            open(&item, scratch)?.with_context(|| format!("cannot read {}", path.display()))?;
        }
        let aliases = Label::of(&item.name).map(|it| vec![it.student.into(), it.id.into()]);
        let student = Student::of(plain_name(&item).into(), None, vec![item]);
        Ok(Student { aliases: aliases.unwrap_or_default(), ..student })
    }

    fn of(name: String, id: Option<String>, files: Vec<Item>) -> Student {
        let is_late = files.iter().filter_map(|it| Label::of(&it.name)).any(|it| it.is_late);
        let notes = Vec::from_iter(is_late.then(|| "Canvas marks this work as late.".to_string()));
        Student { seed_source: name.clone(), name, id, aliases: Vec::new(), files, notes }
    }

    /// One with a folder goes by its name, so that a folder has the same seed in every release.
    fn with_id(id: String, files: Vec<Item>) -> Student {
        let person = Label::of(&files[0].name).map(|it| it.student.to_string()).unwrap_or_default();
        let (name, seed_source) = match files.iter().find(|item| item.node.is_folder()) {
            Some(folder) => (folder.name.clone(), folder.name.clone()),
            None => (format!("{person} ({id})"), id.clone()),
        };
        Student { seed_source, aliases: vec![person], ..Student::of(name, Some(id), files) }
    }

    /// All that they go by.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.aliases.iter().chain(&self.id).chain([&self.name]).map(String::as_str)
    }
}

impl Class {
    /// `enrolled` has the names on a roster from Canvas, by their IDs.
    pub fn read(path: &Path, scratch: &Path, enrolled: &HashMap<&str, &str>) -> Result<Class> {
        let cannot = || format!("cannot list {}", path.display());
        let items = open(&item_at(path).with_context(cannot)?, scratch)?.with_context(cannot)?;
        let items = with_clear_labels(unwrapped(items, scratch, 0)?, enrolled);

        let ids = platform_ids(&items);
        let (mut class, mut by_id) = (Class::default(), BTreeMap::<String, Vec<Item>>::new());
        let mut plain = Vec::new();
        for item in items {
            match Label::of(&item.name).filter(|label| ids.contains(label.id)) {
                Some(label) => by_id.entry(label.id.into()).or_default().push(item),
                None if is_container(&item) => plain.push(item),
                None => class.notes.push(format!(
                    "{} is not a folder or an archive, and names no student, so it is not graded.",
                    item.name
                )),
            }
        }
        class.students = by_name(plain);
        class.students.extend(by_id.into_iter().map(|(id, files)| Student::with_id(id, files)));
        class.students.sort_by(|one, other| one.name.cmp(&other.name));
        ensure!(!class.students.is_empty(), "{} has no folder for any student", path.display());
        Ok(class)
    }
}

/// Renames each of Canvas's files whose student or group has a number at the end of their name.
fn with_clear_labels(items: Vec<Item>, enrolled: &HashMap<&str, &str>) -> Vec<Item> {
    let labels = items.iter().filter_map(|item| Label::of(&item.name));
    let sure = labels
        .filter(|it| !it.original.starts_with(char::is_numeric) && !it.original.ends_with(".html"));
    let mut known = enrolled.clone();
    known.extend(sure.map(|label| (label.id, label.student)));
    let renamed = |Item { name, node }: &Item| {
        let clear = label::with_number_in_name(name, &known).filter(|_| !node.is_folder());
        Item { name: clear.unwrap_or(name.clone()), node: node.clone() }
    };
    items.iter().map(renamed).collect()
}

/// People give names like Canvas's too, such as `ana_2027_1_final`. But Canvas itself makes only
/// files, and never gives two students one number.
fn platform_ids(items: &[Item]) -> BTreeSet<String> {
    let mut owners = BTreeMap::<&str, BTreeSet<&str>>::new();
    for (item, label) in items.iter().filter_map(|item| Some((item, Label::of(&item.name)?))) {
        if label.platform == Platform::Moodle || !item.node.is_folder() {
            owners.entry(label.id).or_default().insert(label.student);
        }
    }
    owners.into_iter().filter(|(_, names)| names.len() == 1).map(|(id, _)| id.into()).collect()
}

/// Each folder is a student. `ana.zip` joins the folder `ana`, and `ana (1).zip` joins either.
fn by_name(mut items: Vec<Item>) -> Vec<Student> {
    items.sort_by_cached_key(|item| (!item.node.is_folder(), plain_name(item).len()));
    let (mut students, mut known) = (Vec::<Student>::new(), BTreeMap::<String, usize>::new());
    for item in items {
        let name = plain_name(&item).to_string();
        let first_copy = if name.ends_with(')') { without_copy_number(&name).0 } else { &name };
        match known.get(&name).or(known.get(first_copy)).filter(|_| !item.node.is_folder()) {
            Some(&at) => students[at].files.push(item),
            None => {
                known.insert(name.clone(), students.len());
                students.push(Student::of(name, None, vec![item]));
            }
        }
    }
    students
}

/// Looks through the folders and archives that are around a class, or around each of its sections.
fn unwrapped(items: Vec<Item>, scratch: &Path, depth: usize) -> Result<Vec<Item>> {
    let is_labelled = |item: &Item| Label::of(&item.name).is_some();
    let (wrappers, mut rest): (Vec<Item>, Vec<Item>) =
        items.into_iter().partition(|item| is_container(item) && !is_labelled(item));
    let is_only = wrappers.len() == 1 && !rest.iter().any(is_labelled);
    let mut insides = Vec::new();
    for wrapper in wrappers.iter().take_while(|_| depth < MAX_WRAPPERS) {
        let inside = open(wrapper, scratch)?.unwrap_or_default();
        let ids: BTreeSet<_> =
            inside.iter().filter_map(|it| Some(Label::of(&it.name)?.id)).collect();
        if !(ids.len() > 1 || is_only && is_a_class(&inside, scratch, depth)?) {
            break;
        }
        insides.push(inside);
    }
    // Beside a student's folder, what looks like a class may be a student's doing.
    if insides.len() < wrappers.len() {
        rest.extend(wrappers);
        return Ok(rest);
    }
    for inside in insides {
        rest.extend(unwrapped(inside, scratch, depth + 1)?);
    }
    Ok(rest)
}

/// Whether these are students, and not the parts of one student's work.
fn is_a_class(items: &[Item], scratch: &Path, depth: usize) -> Result<bool> {
    let is_part_of_one = |name: &str| {
        ["lessons", "src", "exercises"].contains(&name) || lesson_number(name).is_some()
    };
    if items.iter().any(|item| Label::of(&item.name).is_some()) {
        return Ok(true);
    }
    let containers: Vec<&Item> = items.iter().filter(|item| is_container(item)).collect();
    if depth == MAX_WRAPPERS || containers.iter().any(|item| is_part_of_one(plain_name(item))) {
        return Ok(false);
    }
    if let [only] = containers[..] {
        return is_a_class(&open(only, scratch)?.unwrap_or_default(), scratch, depth + 1);
    }
    let mut with_code = 0;
    for item in containers {
        let listing = Listing::of(std::slice::from_ref(item), scratch)?;
        with_code += usize::from(!listing.sources.is_empty());
        if with_code > 1 {
            break;
        }
    }
    Ok(with_code > 1)
}

fn item_at(path: &Path) -> Result<Item> {
    let path = path.canonicalize()?;
    let name = path.file_name().unwrap_or_default().to_string_lossy().into();
    Ok(Item { name, node: Node::Disk(path) })
}

fn is_container(item: &Item) -> bool {
    item.node.is_folder() || archive::stem(&item.name).is_some()
}

/// An archive's is without its ending.
fn plain_name(item: &Item) -> &str {
    archive::stem(&item.name).filter(|_| !item.node.is_folder()).unwrap_or(&item.name)
}

/// What is in a folder or an archive, but for hidden files. The outer error is this machine's.
fn open(item: &Item, scratch: &Path) -> Result<std::io::Result<Vec<Item>>> {
    let folder = match &item.node {
        node if node.is_folder() => Ok(node.clone()),
        node => Unpacker::new(scratch).open(&item.name, node)?,
    };
    let is_shown = |item: &Item| !item.name.starts_with('.') && item.name != "__MACOSX";
    Ok(folder.and_then(|it| it.children()).map(|all| all.into_iter().filter(is_shown).collect()))
}
