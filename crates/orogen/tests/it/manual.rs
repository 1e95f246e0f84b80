//! The manual's commands print what its pages show, and its links lead somewhere. `docs/testing.md` gives the rules.

use std::path::{Path, PathBuf};
use std::{env, fs};

use orogen_testkit::testbed::Testbed;
use orogen_testkit::{Finished, Sandbox, require_tool};
use regex::Regex;
use walkdir::WalkDir;

use crate::OROGEN;

/// A command, and the lines that the page shows below it.
struct Step {
    command: String,
    shown: Vec<String>,
}

fn repository() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").canonicalize().unwrap()
}

fn read(name: impl AsRef<Path>) -> String {
    fs::read_to_string(repository().join(name)).unwrap()
}

/// The files with this extension, outside hidden directories and those of builds.
fn files_below(dir: &Path, extension: &str) -> Vec<PathBuf> {
    let entries = WalkDir::new(dir).into_iter().filter_entry(|entry| {
        let name = entry.file_name().to_string_lossy();
        entry.depth() == 0 || !(name.starts_with('.') || name == "target")
    });
    let paths = entries.map(|entry| entry.unwrap().into_path());
    paths.filter(|path| path.extension().is_some_and(|found| found == extension)).collect()
}

/// The lines of a page's indented blocks, but for those that run `cargo`.
fn transcript_of(page: &str) -> String {
    let mut transcript = String::new();
    let mut has_command = false;
    for line in read(page).lines().filter(|line| !line.is_empty()) {
        assert!(!line.starts_with("```"), "{page} has a fenced block, which would not be run");
        match line.strip_prefix("    ") {
            None => has_command = false,
            Some(code) if code.starts_with("cargo ") => {}
            Some(code) => {
                has_command |= code.starts_with("$ ");
                assert!(has_command, "{page} has a line that follows no `$ ` command: {code}");
                transcript.push_str(code);
                transcript.push('\n');
            }
        }
    }
    transcript
}

fn steps_of(transcript: &str) -> Vec<Step> {
    let mut steps: Vec<Step> = Vec::new();
    for line in transcript.lines() {
        match line.strip_prefix("$ ") {
            Some(command) => steps.push(Step { command: command.to_owned(), shown: Vec::new() }),
            None => steps.last_mut().unwrap().shown.push(line.to_owned()),
        }
    }
    steps
}

/// Whether `shown` is all of `output`, where `...` stands for any lines. Blank lines and random ids do not count.
fn shows(shown: &[String], output: &str) -> bool {
    let id = Regex::new("[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}").unwrap();
    let plain = |line: &str| format!("{}\n", id.replace_all(line.trim_end(), "ID"));
    let mut pattern = String::new();
    for line in shown.iter().filter(|line| !line.trim().is_empty()) {
        if line == "..." {
            pattern.push_str(r"(?:.*\n)*");
        } else {
            pattern.push_str(&regex::escape(&plain(line.as_str())));
        }
    }
    let output: String = output.lines().filter(|line| !line.trim().is_empty()).map(plain).collect();
    Regex::new(&format!(r"\A{pattern}\z")).unwrap().is_match(&output)
}

/// Runs a transcript from the top of what stands for a fresh clone: the examples, without any state left in them.
fn play(transcript: &str) {
    let sandbox = Sandbox::new(OROGEN);
    let repository = repository();
    for file in files_below(&repository.join("examples"), "tf") {
        sandbox.write(file.strip_prefix(&repository).unwrap(), read(&file));
    }
    let mut programs = vec![Path::new(OROGEN).parent().unwrap().to_owned()];
    programs.extend(env::split_paths(&Testbed::locate().search_path()));
    let programs = env::join_paths(programs).unwrap();

    let steps = steps_of(transcript);
    assert!(steps.iter().any(|step| !step.shown.is_empty()), "there is no output to check in:\n{transcript}");
    let mut dir = sandbox.dir().to_owned();
    for Step { command, shown } in steps {
        if let Some(next) = command.strip_prefix("cd ") {
            dir.push(next);
            continue;
        }
        let mut shell = sandbox.command("sh");
        let finished = Finished::of(shell.arg("-c").arg(&command).current_dir(&dir).env("PATH", &programs));
        let output = finished.text();
        assert_eq!(finished.code, 0, "`{command}` failed:\n{output}");
        if !shown.is_empty() {
            assert!(shows(&shown, &output), "`{command}` printed:\n{output}\nThe manual shows:\n{}", shown.join("\n"));
        }
    }
}

#[test]
fn the_readme_runs_as_shown() {
    play(&transcript_of("README.md"));
}

#[test]
fn the_tutorial_runs_as_shown() {
    if require_tool("tofu").is_some() {
        play(&transcript_of("docs/tutorial.md"));
    }
}

#[test]
fn the_guide_to_many_roots_runs_as_shown() {
    play(&transcript_of("docs/roots.md"));
}

#[test]
fn the_picture_shows_a_real_plan() {
    let tag = Regex::new("<[^>]*>").unwrap();
    let mut transcript = "$ cd examples/hello\n$ orogen apply -auto-approve\n".to_owned();
    for line in read("docs/plan.svg").lines().filter(|line| line.starts_with("<text ")) {
        let text = tag.replace_all(line, "").replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&");
        transcript.push_str(&text);
        transcript.push('\n');
    }
    play(&transcript);
}

/// A page without its fenced blocks.
fn prose_of(page: &Path) -> String {
    Regex::new("(?ms)^```.*?^```").unwrap().replace_all(&read(page), "").into_owned()
}

/// The anchors that GitHub gives to a page's headings.
fn anchors_of(page: &Path) -> Vec<String> {
    let prose = prose_of(page);
    let headings = prose.lines().filter(|line| line.starts_with('#'));
    let anchor = |heading: &str| {
        let words = heading.trim_start_matches('#').trim().to_lowercase().replace(' ', "-");
        words.replace(|c: char| !c.is_alphanumeric() && c != '-' && c != '_', "")
    };
    headings.map(anchor).collect()
}

#[test]
fn every_relative_link_resolves() {
    let link = Regex::new(r"\]\(([^)\s:]+)\)").unwrap();
    let mut checked = 0;
    let mut broken = Vec::new();
    for page in files_below(&repository(), "md") {
        let prose = prose_of(&page);
        for found in link.captures_iter(&prose) {
            let target = &found[1];
            let (name, anchor) = target.split_once('#').unwrap_or((target, ""));
            let file = if name.is_empty() { page.clone() } else { page.parent().unwrap().join(name) };
            let resolves = file.exists() && (anchor.is_empty() || anchors_of(&file).contains(&anchor.to_owned()));
            if !resolves {
                broken.push(format!("{}: {target}", page.display()));
            }
            checked += 1;
        }
    }
    assert!(checked > 0, "no link was found");
    assert!(broken.is_empty(), "these links lead nowhere:\n{}", broken.join("\n"));
}
