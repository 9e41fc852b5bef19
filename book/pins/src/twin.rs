//! Compares a scenario with what its PyTorch twin printed when it was recorded.

use std::path::Path;

use vramlings_engine::MIB;
use vramlings_trace::run::Run;

const RECORD_AGAIN: &str = "tests/parity/oracle/run tests/parity/oracle/record_twins.py";

/// One line of a twin's output.
#[derive(Debug, PartialEq)]
enum Line {
    Program(String),
    /// The label, then the allocated, peak and reserved MiB.
    Step(String, Vec<f64>),
    OutOfMemory,
}

/// Of the programs in `only_allocated`, the peak and reserved bytes are not compared.
pub(super) fn compare(
    folder: &Path,
    recording: &str,
    runs: &[(&str, Run)],
    only_allocated: &[&str],
) -> Result<(), String> {
    let read = |name: &str| match std::fs::read_to_string(folder.join(name)) {
        Ok(text) => Ok(text.trim_start_matches('\u{feff}').replace("\r\n", "\n")),
        Err(error) => Err(format!("cannot read {name}: {error}")),
    };
    compare_texts(&read("twin.py")?, &read(recording)?, runs, only_allocated)
}

fn compare_texts(
    source: &str,
    recording: &str,
    runs: &[(&str, Run)],
    only_allocated: &[&str],
) -> Result<(), String> {
    if !recording.lines().any(|line| line == format!("# twin.py sha256 {}", digest(source))) {
        return Err(format!("twin.py has changed since it was recorded; run `{RECORD_AGAIN}`"));
    }
    let recorded = comparable(recording.lines().filter_map(parse), only_allocated);
    let ours = comparable(runs.iter().flat_map(|(name, run)| lines(name, run)), only_allocated);
    match (0..recorded.len().max(ours.len())).find(|&at| recorded.get(at) != ours.get(at)) {
        None => Ok(()),
        Some(at) => {
            let program = ours.iter().take(at).rfind(|line| matches!(line, Line::Program(_)));
            let (theirs, ours) = (recorded.get(at), ours.get(at));
            Err(format!(
                "the scenario and its twin differ in {program:?}\n  PyTorch {theirs:?}\n  Rust    {ours:?}"
            ))
        }
    }
}

fn comparable(lines: impl Iterator<Item = Line>, only_allocated: &[&str]) -> Vec<Line> {
    let mut lines: Vec<Line> = lines.collect();
    let mut is_partial = false;
    for line in &mut lines {
        match line {
            Line::Program(name) => is_partial = only_allocated.contains(&name.as_str()),
            Line::Step(_, figures) if is_partial => figures.truncate(1),
            _ => {}
        }
    }
    lines
}

fn digest(source: &str) -> String {
    hmac_sha256::Hash::hash(source.as_bytes()).iter().map(|byte| format!("{byte:02x}")).collect()
}

/// Other lines are remarks for the reader.
fn parse(line: &str) -> Option<Line> {
    if let Some(heading) = line.strip_prefix("== ") {
        return Some(Line::Program(heading.split(':').next()?.into()));
    }
    if line.trim() == "out of memory" {
        return Some(Line::OutOfMemory);
    }
    let (label, figures) = line.rsplit_once(" | ")?;
    let figures: Vec<f64> =
        figures.split_whitespace().map(str::parse).collect::<Result<_, _>>().ok()?;
    (figures.len() == 3).then(|| Line::Step(label.trim().into(), figures))
}

fn lines(name: &str, run: &Run) -> Vec<Line> {
    let steps = run.steps.iter().map(|step| {
        Line::Step(
            step.label.clone(),
            [step.allocated, step.peak, step.reserved]
                .map(|bytes| bytes as f64 / MIB as f64)
                .into(),
        )
    });
    let end = run.error.as_ref().map(|_| Line::OutOfMemory);
    [Line::Program(name.into())].into_iter().chain(steps).chain(end).collect()
}

#[cfg(test)]
mod tests {
    use vramlings_engine::{Backend, Tensor};
    use vramlings_trace::Program;

    use super::*;

    fn verdict(source: &str, output: &str) -> Result<(), String> {
        verdict_with(source, output, &[])
    }

    fn verdict_with(source: &str, output: &str, only_allocated: &[&str]) -> Result<(), String> {
        let program = Program::new("demo", "", |trace| {
            let _x = Tensor::zeros(&[512, 512], &trace.device()?)?;
            trace.step("x");
            Ok(())
        });
        let recording = format!("# twin.py sha256 {}\n{output}", digest("recorded source"));
        compare_texts(
            source,
            &recording,
            &[("demo", program.run(Some(Backend::Dry)).unwrap())],
            only_allocated,
        )
    }

    #[test]
    fn only_a_named_program_may_peak_otherwise() {
        let verdict = |output, name| verdict_with("recorded source", output, &[name]);
        assert_eq!(verdict("== demo: MiB\nx | 1.0 3.0 4.0", "demo"), Ok(()));
        assert!(verdict("== demo: MiB\nx | 1.0 3.0 4.0", "other").is_err());
        assert!(verdict("== demo: MiB\nx | 2.0 1.0 2.0", "demo").is_err());
    }

    #[test]
    fn equal_figures_agree() {
        assert_eq!(verdict("recorded source", "== demo: MiB\nx | 1.0 1.0 2.0\na remark"), Ok(()));
    }

    #[test]
    fn an_edited_twin_must_be_recorded_again() {
        let reason = verdict("edited source", "== demo: MiB\nx | 1.0 1.0 2.0").unwrap_err();
        assert!(reason.contains("has changed since it was recorded"), "{reason}");
    }

    #[test]
    fn any_other_figure_step_or_ending_differs() {
        for output in
            ["x | 1.00048828125 1.0 2.0", "x | 1.0 1.0 4.0", "", "x | 1.0 1.0 2.0\nout of memory"]
        {
            let reason =
                verdict("recorded source", &format!("== demo: MiB\n{output}")).unwrap_err();
            assert!(reason.contains("differ"), "{reason}");
        }
    }
}
