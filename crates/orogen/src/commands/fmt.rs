//! `orogen fmt`

use std::io::Read;
use std::path::{Path, PathBuf};
use std::{fs, io};

use clap::Args;
use orogen_syntax::{Diagnostics, SourceFile, format_file};
use rayon::prelude::*;
use similar::TextDiff;

use super::Run;
use crate::context::Context;
use crate::outcome::{Exit, Fallible, OrError, Outcome, error};

const SUFFIXES: [&str; 7] = [".tf", ".tofu", ".tfvars", ".tftest.hcl", ".tofutest.hcl", ".tfmock.hcl", ".tfquery.hcl"];
const FAILED: Exit = Exit(2);
const UNFORMATTED: Exit = Exit(3);

/// Rewrites configuration, variable and test files in the standard layout. JSON files are left alone.
///
/// The exit status is 2 for an error, and 3 when -check finds a file to change.
#[derive(Args)]
pub struct Fmt {
    /// Files or directories, or - for standard input; the current directory if there are none
    #[arg(value_name = "TARGET")]
    targets: Vec<PathBuf>,
    /// Do not list the files whose layout differs
    #[arg(long, default_value_t = true)]
    list: bool,
    /// Do not change any file
    #[arg(long, default_value_t = true)]
    write: bool,
    /// Show the changes as a diff
    #[arg(long)]
    diff: bool,
    /// Change nothing, and fail if a file's layout differs
    #[arg(long)]
    check: bool,
    /// Visit subdirectories too
    #[arg(long)]
    recursive: bool,
}

/// What to print about one input, and whether its layout differed.
struct Formatted {
    report: String,
    differs: bool,
}

impl Run for Fmt {
    fn run(self, context: &Context) -> Outcome {
        let mut errors = Diagnostics::new();
        let results = if self.targets.first().is_some_and(|target| target == Path::new("-")) {
            vec![self.format_input()]
        } else {
            crate::process::start_worker_pool()?;
            self.files(&mut errors).par_iter().map(|path| self.format_in_place(path)).collect()
        };
        let mut differs = false;
        for formatted in results.into_iter().filter_map(|result| errors.collect(result)) {
            context.ui.print(formatted.report);
            differs |= formatted.differs;
        }
        if errors.has_errors() {
            context.ui.report(errors);
            return Ok(FAILED);
        }
        Ok(if self.check && differs { UNFORMATTED } else { Exit::SUCCESS })
    }
}

impl Fmt {
    fn files(&self, errors: &mut Diagnostics) -> Vec<PathBuf> {
        let (mut files, here) = (Vec::new(), [PathBuf::from(".")]);
        for target in if self.targets.is_empty() { &here } else { &self.targets[..] } {
            errors.collect(self.add_target(&from_current_dir(target), &mut files));
        }
        files
    }

    fn add_target(&self, target: &Path, files: &mut Vec<PathBuf>) -> Fallible<()> {
        let summary = || format!("Cannot read {}", target.display());
        if fs::metadata(target).or_error(summary())?.is_file() {
            if !is_formattable(target) {
                let detail = format!("The name of {} must end in one of: {}", target.display(), SUFFIXES.join(" "));
                return Err(error("Not a file that fmt handles", detail));
            }
            files.push(target.to_owned());
            return Ok(());
        }
        let walk = walkdir::WalkDir::new(target).min_depth(1).max_depth(if self.recursive { usize::MAX } else { 1 });
        for entry in
            walk.sort_by_file_name().into_iter().filter_entry(|entry| !is_ignored(&entry.file_name().to_string_lossy()))
        {
            let entry = entry.or_error(summary())?;
            if !entry.file_type().is_dir() && is_formattable(entry.path()) {
                files.push(entry.path().strip_prefix(".").unwrap_or(entry.path()).to_owned());
            }
        }
        Ok(())
    }

    fn format_in_place(&self, path: &Path) -> Fallible<Formatted> {
        let name = path.display().to_string();
        let bytes = fs::read(path).or_error(format!("Cannot read {name}"))?;
        let (text, diff) = self.format(&name, &bytes)?;
        let differs = text.as_bytes() != bytes;
        if differs && self.write && !self.check {
            replace_contents(path, &text).or_error(format!("Cannot write {name}"))?;
        }
        let mut report = if differs && self.list { name + "\n" } else { String::new() };
        if self.diff {
            report += &diff;
        } else if !self.list && !self.write && !self.check {
            report += &text;
        }
        Ok(Formatted { report, differs })
    }

    fn format_input(&self) -> Fallible<Formatted> {
        let mut bytes = Vec::new();
        io::stdin().read_to_end(&mut bytes).or_error("Cannot read standard input")?;
        let (mut text, diff) = self.format("<stdin>", &bytes)?;
        let differs = text.as_bytes() != bytes;
        if !text.ends_with('\n') {
            text.push('\n');
        }
        Ok(Formatted { report: if self.diff || self.check { diff } else { text }, differs })
    }

    /// The formatted text, and the diff if one is wanted.
    fn format(&self, name: &str, bytes: &[u8]) -> Fallible<(String, String)> {
        let file = SourceFile::decode(name, bytes)?;
        let formatted = format_file(&file)?;
        let diff = self.diff.then(|| {
            let (old, new) = (format!("old/{name}"), format!("new/{name}"));
            TextDiff::from_lines(&file.text, &formatted).unified_diff().header(&old, &new).to_string()
        });
        Ok((formatted, diff.unwrap_or_default()))
    }
}

/// A rename keeps the old text if the disk is full. Links and permissions survive.
fn replace_contents(path: &Path, text: &str) -> io::Result<()> {
    let target = path.canonicalize()?;
    let permissions = fs::OpenOptions::new().write(true).open(&target)?.metadata()?.permissions();
    let temporary = tempfile::NamedTempFile::new_in(target.parent().unwrap_or(&target))?;
    fs::write(&temporary, text)?;
    fs::set_permissions(&temporary, permissions)?;
    temporary.persist(target).map(drop).map_err(|failure| failure.error)
}

/// Files are listed by their path from the current directory, however they were named.
fn from_current_dir(path: &Path) -> PathBuf {
    let inside = || Some(Path::new(".").join(path.strip_prefix(std::env::current_dir().ok()?).ok()?));
    let path = inside().unwrap_or_else(|| path.to_owned());
    path.strip_prefix(".").ok().filter(|rest| !rest.as_os_str().is_empty()).map_or_else(|| path.clone(), Path::to_owned)
}

fn is_formattable(path: &Path) -> bool {
    SUFFIXES.iter().any(|suffix| path.as_os_str().as_encoded_bytes().ends_with(suffix.as_bytes()))
}

/// Hidden files, and editors' backups.
fn is_ignored(name: &str) -> bool {
    name.starts_with('.') || name.ends_with('~') || name.starts_with('#') && name.ends_with('#')
}
