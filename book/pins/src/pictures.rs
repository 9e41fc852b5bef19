//! The files in `book/pictures`.

use std::fs;
use std::path::Path;

use vramlings_trace::picture::{Picture, STEPS_IN_A_CHAPTER, svg};

/// Fails unless `folder` holds just these files. With `renews`, it makes that so.
pub(super) fn compare(
    folder: &Path,
    files: &[(String, String)],
    renews: bool,
) -> Result<(), String> {
    for (name, expected) in files {
        let found = fs::read_to_string(folder.join(name)).map(|text| text.replace("\r\n", "\n"));
        if found.as_ref().is_ok_and(|found| found == expected) {
            continue;
        } else if !renews {
            return Err(format!(
                "{name} is {}",
                if found.is_ok() { "out of date" } else { "missing" }
            ));
        }
        fs::create_dir_all(folder)
            .and_then(|()| fs::write(folder.join(name), expected))
            .map_err(|error| format!("cannot write {name}: {error}"))?;
    }
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        let name = entry.file_name().to_string_lossy().into_owned();
        let is_picture = name.ends_with(".html") || name.ends_with(".svg");
        if !is_picture || files.iter().any(|(expected, _)| *expected == name) {
            continue;
        } else if !renews {
            return Err(format!("{name} belongs to no program"));
        }
        fs::remove_file(entry.path()).map_err(|error| format!("cannot remove {name}: {error}"))?;
    }
    Ok(())
}

/// Two timelines on one scale, and who holds the most in the first. It brings its own background,
/// because an image cannot know the colour of the page around it.
pub(super) fn poster(pictures: &[Picture; 2]) -> String {
    const WIDTH: f64 = 860.0;
    const MARGIN: f64 = 20.0;
    const PANEL: f64 = (WIDTH - 3.0 * MARGIN) / 2.0;
    const CODE: &str =
        "font-family=\"ui-monospace,Menlo,Consolas,monospace\" xml:space=\"preserve\"";
    let at =
        |x: f64, y: f64, part: &str| format!("<g transform=\"translate({x} {y})\">{part}</g>\n");

    let frames = pictures.each_ref().map(|picture| picture.frames(STEPS_IN_A_CHAPTER));
    let top = svg::top(&frames[0]).max(svg::top(&frames[1]));
    let mut body = String::new();
    for (index, (picture, frames)) in pictures.iter().zip(&frames).enumerate() {
        let x = MARGIN + index as f64 * (PANEL + MARGIN);
        body += &svg::text(
            x + 40.0,
            34.0,
            &format!("{CODE} font-size=\"15\" font-weight=\"bold\""),
            picture.title,
        );
        body += &at(x, 42.0, &svg::chart(frames, PANEL, top));
    }
    let (legend, legend_height) = svg::legend(frames.iter().flatten(), WIDTH - 2.0 * MARGIN);
    let mut y = 44.0 + svg::CHART_HEIGHT;
    body += &at(MARGIN, y, &legend);
    y += legend_height + 10.0;

    let largest =
        pictures[0].run.steps.iter().rev().find_map(|step| step.explanation()?.holdings().first());
    let words = largest.map(ToString::to_string).unwrap_or_default();
    let lines: Vec<&str> = words.lines().collect();
    // The holder, its largest group of tensors, and what a drop would free.
    for (index, line) in
        lines.iter().enumerate().filter(|(index, _)| *index < 3 || index + 1 == lines.len())
    {
        y += 18.0;
        let colour = if index == 0 { " fill=\"#f5a033\"" } else { "" };
        body += &svg::text(MARGIN + 40.0, y, &format!("{CODE}{colour}"), line);
    }
    let height = y + MARGIN;
    format!(
        "<svg xmlns=\"http://www.w3.org/2000/svg\" viewBox=\"0 0 {WIDTH} {height}\" width=\"{WIDTH}\" height=\"{height}\" \
         font-family=\"system-ui,Helvetica,Arial,sans-serif\" font-size=\"12\" color=\"#e3e8ef\" fill=\"currentColor\">\n\
         <rect width=\"{WIDTH}\" height=\"{height}\" rx=\"10\" fill=\"#1b212b\"/>\n{body}</svg>\n"
    )
}

#[test]
fn a_missing_stale_or_stray_picture_fails_until_it_is_renewed() {
    let folder = tempfile::tempdir().unwrap();
    let steps = [("a.html", "one", "is missing"), ("a.html", "two", "is out of date")];
    for (name, text, reason) in steps {
        let files = [(name.into(), text.into())];
        assert_eq!(compare(folder.path(), &files, false), Err(format!("{name} {reason}")));
        assert_eq!(compare(folder.path(), &files, true), Ok(()));
        assert_eq!(compare(folder.path(), &files, false), Ok(()));
    }
    assert_eq!(compare(folder.path(), &[], false), Err("a.html belongs to no program".into()));
    assert_eq!(compare(folder.path(), &[], true), Ok(()));
    assert!(!folder.path().join("a.html").exists());
}

/// The first holding that has holders, at the moment that a picture opens on.
#[cfg(test)]
fn largest_holding(picture: &str) -> Option<String> {
    use serde_json::Value;

    let script = picture.split("<script").nth(1)?.split_once('>')?.1.split("</script>").next()?;
    let data: Value = serde_json::from_str(script).unwrap();
    let list = |value: &Value| value.as_array().unwrap().clone();
    let allocated = |frame: &Value| list(&frame["layers"]).iter().flat_map(Value::as_u64).sum();
    let rank = |frame: &Value| -> (bool, u64) { (frame["change"].is_null(), allocated(frame)) };
    let frame = list(&data["frames"]).into_iter().max_by_key(rank).unwrap();
    let text = |id: &Value| data["shared"][id.as_u64().unwrap() as usize].as_str().unwrap();
    let ids = list(&frame["holders"]);
    let mut lines = ids.iter().map(text);
    let headline = lines.find(|line| line.contains("kept by") || line.contains("shared by"))?;
    let sharers = lines.take_while(|line| line.starts_with("  and "));
    Some(sharers.fold(headline.into(), |text, line| text + line))
}

#[test]
fn the_largest_holder_of_each_picture_has_a_name() {
    // A handout may have no pictures.
    let entries =
        |folder: &Path| fs::read_dir(folder).into_iter().flatten().map(|it| it.unwrap().path());
    let book = Path::new(env!("CARGO_MANIFEST_DIR")).join("../pictures");
    let files = entries(&book).filter(|path| path.is_dir()).flat_map(|lesson| entries(&lesson));
    let files =
        Vec::from_iter(files.filter(|file| file.extension().is_some_and(|it| it == "html")));
    let holdings: Vec<_> = files
        .iter()
        .filter_map(|file| Some((largest_holding(&fs::read_to_string(file).ok()?)?, file)))
        .collect();
    assert!(2 * holdings.len() >= files.len(), "only {} pictures have a holder", holdings.len());
    let has_no_name =
        |text: &str| text.contains(" handle from ") || text.contains(" handles from ");
    let unnamed: Vec<_> = holdings.iter().filter(|(text, _)| has_no_name(text)).collect();
    assert!(unnamed.is_empty(), "bind these in a `let`, or use `named`: {unnamed:#?}");
}
