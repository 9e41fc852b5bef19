"""Shows that what was made with the released commit still works with this checkout.

    python3 tests/release/check.py

It builds the released command, has it make a course and a private lesson, edits them as users do,
and updates them. Everything is under target/released, and reuses the checkout's own builds.
"""

import csv
import hashlib
import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

RELEASE = "11d84a0d90cd90c0c8215f287b4d6510fb0572fd"
ROOT = Path(__file__).resolve().parents[2]
TARGET = Path(os.environ.get("CARGO_TARGET_DIR", ROOT / "target")).resolve()
WORK = TARGET / "released"
SOURCE, COURSE = WORK / RELEASE[:7], WORK / "home/course"
OLD, NEW = WORK / "old-vramlings", WORK / "new-vramlings"
ENV = os.environ | {"CARGO_TARGET_DIR": str(TARGET), "NO_COLOR": "1", "VRAMLINGS_DEVICE": "sim"}

SOLVED = "lessons/lesson01/src/exercises/gallery.rs"
# What each file gets at its end. The last is in a folder that the course no longer has.
EDITS = {
    "lessons/lesson01/src/exercises/saliency.rs": "// Not solved yet.\n",
    # The profiles also keep this course's crates apart from the checkout's in the target folder.
    "Cargo.toml": "".join(
        f"\n# Ours.\n[profile.dev.package.{crate}]\ncodegen-units = 2\n"
        for crate in ("lesson01", "lesson16", "solution16")
    ),
    "book.toml": "\n[output.html.print]\nenable = false\n",
    "tests/runner/tests/snapshots/messages__lesson16.snap": "What our wrong answers are told.\n",
}


def require(condition: object, otherwise: str) -> None:
    if not condition:
        sys.exit(f"The release's promise is broken: {otherwise}")


def run(*command: str | Path, cwd: Path = COURSE, status: int = 0, says: str = "") -> str:
    pipe, merged = subprocess.PIPE, subprocess.STDOUT
    done = subprocess.run(
        command, cwd=cwd, env=ENV, stdout=pipe, stderr=merged, text=True, check=False
    )
    line = " ".join(map(str, command))
    require(done.returncode == status, f"`{line}` exited with {done.returncode}\n{done.stdout}")
    require(says in done.stdout, f"`{line}` did not say {says!r}\n{done.stdout}")
    return done.stdout


def files_under(folder: Path) -> set[str]:
    return {path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file()}


def lesson_16(course: Path) -> dict[str, bytes]:
    """Every file of the lesson with that number."""
    folders = ("book/figures", "book/pictures", "book/src", "lessons", "solutions")
    names = (f"{folder}/{name}" for folder in folders for name in files_under(course / folder))
    of_lesson = (name for name in names if re.search(r"(lesson|/)16[/.]", name))
    return {name: (course / name).read_bytes() for name in of_lesson}


def chapters() -> list[str]:
    """The numbers in the course's table of contents."""
    return re.findall(r"\(lessons/(\d+)\.md\)", (COURSE / "book/src/SUMMARY.md").read_text())


def copy_dates(checkout: Path) -> None:
    """With a checkout's dates on the course's copies of its files, cargo reuses its builds."""
    for name in files_under(COURSE):
        original = checkout / name
        if original.is_file() and original.read_bytes() == (COURSE / name).read_bytes():
            shutil.copystat(original, COURSE / name)


def build_both_commands() -> None:
    if not SOURCE.exists():
        archive = subprocess.run(
            ["git", "archive", RELEASE], cwd=ROOT, capture_output=True, check=False
        )
        if archive.returncode != 0:
            sys.exit(
                f"This clone lacks the released commit {RELEASE[:7]}, so nothing was checked. "
                "In a shallow clone, run `git fetch --unshallow`."
            )
        unpacked = WORK / "unpacking"
        unpacked.mkdir(parents=True, exist_ok=True)
        subprocess.run(["tar", "-x"], cwd=unpacked, input=archive.stdout, check=True)
        unpacked.rename(SOURCE)
    for checkout, command in [(SOURCE, OLD), (ROOT, NEW)]:
        run("cargo", "build", "--locked", "--package", "vramlings", cwd=checkout)
        shutil.copy(TARGET / "debug/vramlings", command)


def check_documented_commands() -> None:
    """The scripts, packages, targets, subcommands and flags that the release's pages name exist."""
    pages = [SOURCE / "README.md", *SOURCE.glob("book/src/**/*.md")]
    text = "".join(page.read_text() for page in pages)
    blocks = "".join(re.findall(r"```sh\n(.*?)```", text, re.DOTALL))
    commands = blocks.splitlines() + re.findall(r"`(cargo [^`]*|\.ci/\w+)`", text)
    metadata = run("cargo", "metadata", "--quiet", "--no-deps", "--format-version=1", cwd=ROOT)
    targets = {
        package["name"]: [target["name"] for target in package["targets"]]
        for package in json.loads(metadata)["packages"]
    }
    require(len(commands) > 50, "the release's pages show no commands")
    for command in commands:
        for word in command.split():
            is_path = "/" in word and word[0] != "/" and (SOURCE / word).exists()
            require(not is_path or (ROOT / word).exists(), f"{word} is gone, in `{command}`")
        if package := re.search(r"cargo .*?-p (?!\w*NN)([\w-]+)", command):
            require(package[1] in targets, f"{package[1]} is gone, in `{command}`")
            for target in re.findall(r"--(?:test|example|bin) ([\w-]+)", command):
                require(target in targets[package[1]], f"{target} is gone, in `{command}`")

    for subcommand in re.findall(r"^  ([a-z][a-z-]+) ", run(OLD, "help", cwd=WORK), re.MULTILINE):
        old, new = (
            set(re.findall(r"--[a-z-]+", run(command, "help", subcommand, cwd=WORK)))
            for command in (OLD, NEW)
        )
        require(old <= new, f"`vramlings {subcommand}` has lost {old - new}")


def make_a_released_course() -> None:
    shutil.rmtree(COURSE.parent, ignore_errors=True)
    run(OLD, "init", COURSE, cwd=WORK)
    # The release chose this number by itself, and the course has since used it.
    run(OLD, "new-lesson", "--exercise", "ours", says="lessons/lesson16")
    (COURSE / "book/figures/lesson16.snap").write_text("Our own figures.\n")
    run(OLD, "hint", "16/ours", says="Hint 1 of")
    run(OLD, "hint", "01/saliency", says="Hint 1 of")
    shutil.copy(COURSE / SOLVED.replace("lessons/", "solutions/"), COURSE / SOLVED)
    # This is what the released `check` records. To run it, the released engine would be built.
    path = COURSE / ".vramlings/progress.json"
    progress = json.loads(path.read_text())
    passed = hashlib.sha256((COURSE / SOLVED).read_bytes()).hexdigest()
    progress["exercises"]["lesson01/gallery"] = {"passed": passed, "hints_shown": 0}
    path.write_text(json.dumps(progress))
    for name, addition in EDITS.items():
        with (COURSE / name).open("a") as file:
            file.write(addition)


def check_the_course_before_its_update() -> None:
    """Today's command hands over to the course's own."""
    lock = (COURSE / "Cargo.lock").read_bytes()
    copy_dates(SOURCE)
    require("its own command" in run(NEW, "hint", "01/tag_archive", says="Hint 1 of"), "no note")
    # Cargo has added the private lesson. Kept as an edit, this file would pin none of the new crates.
    (COURSE / "Cargo.lock").write_bytes(lock)


def update_the_course() -> None:
    private, own = lesson_16(COURSE), {SOLVED: (COURSE / SOLVED).read_text()} | EDITS
    run(NEW, "update", says="Held back the course's new lesson 16")
    require(lesson_16(COURSE) == private, "`update` changed the private lesson, or added to it")
    numbers = sorted(path.stem for path in ROOT.glob("book/src/lessons/*.md"))
    require(chapters() == numbers, f"the table of contents has {chapters()}")
    for page in COURSE.glob("book/src/**/*.md"):
        targets = re.findall(r"(?:\]\(|\{\{#include )([^)}:#]+)", page.read_text())
        into_it = {(page.parent / it).resolve() for it in targets} & {COURSE / it for it in private}
        require(not into_it or page.name in ("SUMMARY.md", "16.md"), f"{page} points into it")
    for name, text in own.items():
        require(text in (COURSE / name).read_text(), f"`update` lost an edit in {name}")
    moved = {name for name in files_under(SOURCE) if not (ROOT / name).exists()}
    left = moved & files_under(COURSE)
    require(not left, f"`update` left files that have moved: {sorted(left)}")
    for script in re.findall(r'"([^"]+\.(?:js|css))"', (COURSE / "book.toml").read_text()):
        require((COURSE / script).exists(), f"the edited book.toml still names {script}")
    run(NEW, "update", says="0 files written, 0 removed")
    copy_dates(ROOT)
    # The edited Cargo.toml has the release's profiles, with which the engine would be built anew.
    manifest, config = (ROOT / "Cargo.toml").read_text(), COURSE.parent / ".cargo/config.toml"
    config.parent.mkdir()
    config.write_text(manifest[manifest.index("[profile.") :])


def check_progress() -> None:
    run(NEW, "hint", "01/saliency", says="Hint 2 of")
    progress = json.loads((COURSE / ".vramlings/progress.json").read_text())
    require(progress["exercises"]["lesson01/gallery"]["passed"], "a solved exercise is forgotten")
    run(NEW, "list", says="✓ gallery")
    run(NEW, "check", "01", status=1, says="1 of 5 passed")


def check_the_private_lesson() -> None:
    run(NEW, "check", "16", status=1, says="✗ failed lesson16 ours")
    run("cargo", "test", "-p", "solution16", says="1 passed")
    outputs = [f"--{kind}={WORK}/run.{kind}" for kind in ("html", "snapshot", "graphviz")]
    run("cargo", "run", "-p", "lesson16", "--", "broken", *outputs, says="one number")
    run(NEW, "verify", "16", says="4 answers behave as they should, 0 do not")


def check_the_right_answers() -> int:
    """Grades them with today's checks. Student n hands in the n-th answer to each exercise."""
    work, expected = COURSE / "class", []
    lessons = [*SOURCE.glob("solutions/lesson*"), COURSE / "solutions/lesson16"]
    for lesson in lessons:
        for reference in lesson.glob("src/exercises/*.rs"):
            others = sorted(lesson.glob(f"also_right/{reference.stem}/*.rs"))
            for nth, answer in enumerate([reference, *others]):
                folder = work / str(nth) / lesson.name
                folder.mkdir(parents=True, exist_ok=True)
                shutil.copy(answer, folder / reference.name)
                expected.append((str(nth), f"{lesson.name}/{reference.stem}", answer))
    references = sum(student == "0" for student, _, _ in expected)
    require(references == 81, f"found {references} references, not the release's 80 and our own")

    run(NEW, "grade", "--class", work, "--csv", "grades.csv", "--reports", "reports")
    with (COURSE / "grades.csv").open() as file:
        points = {row["student"]: row for row in csv.DictReader(file)}
    failed = [
        f"{answer} (see {COURSE}/reports/{student}/report.md)"
        for student, exercise, answer in expected
        if int(points[student][exercise]) == 0
    ]
    require(not failed, "these right answers fail:\n" + "\n".join(failed))
    return len(expected)


def renumber_the_private_lesson() -> None:
    run(NEW, "renumber", "16", says="lesson16 is now lesson50")
    require("Held back" not in run(NEW, "update"), "the course's lesson 16 is still held back")
    require(lesson_16(COURSE) == lesson_16(ROOT), "lesson 16 is not the course's")
    require({"16", "50"} <= set(chapters()), f"the table of contents has {chapters()}")
    require((COURSE / "book/figures/lesson50.snap").exists(), "the private figures are lost")
    run(NEW, "hint", "50/ours", says="Hint 2 of")
    copy_dates(ROOT)
    shutil.copy(
        COURSE / "solutions/lesson50/src/exercises/ours.rs",
        COURSE / "lessons/lesson50/src/exercises",
    )
    run(NEW, "check", "50", says="✓ passed lesson50 ours")


def main() -> None:
    build_both_commands()
    check_documented_commands()
    make_a_released_course()
    check_the_course_before_its_update()
    update_the_course()
    check_progress()
    check_the_private_lesson()
    answers = check_the_right_answers()
    renumber_the_private_lesson()
    print(f"Release {RELEASE[:7]} still works: a course, a lesson and {answers} right answers.")


if __name__ == "__main__":
    main()
