//! `orogen fmt`

use std::io::Read;
use std::path::{Path, PathBuf};
use std::{fs, io};

use clap::Args;
use orogen_host::{Env, STACK_BYTES};
use orogen_project::format::{find_files, replace_contents};
use orogen_syntax::{Diagnostics, SourceFile, format_file, with_stray_bytes};
use rayon::prelude::*;
use similar::TextDiff;

use crate::command::Run;
use crate::context::Context;
use crate::outcome::{Exit, Fallible, OrError, Outcome};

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
    report: Vec<u8>,
    differs: bool,
}

impl Run for Fmt {
    fn run(self, context: &Context) -> Outcome {
        let mut errors = Diagnostics::new();
        let results = if self.targets.first().is_some_and(|target| target == Path::new("-")) {
            vec![self.format_input()]
        } else {
            self.format_targets(&context.env, &mut errors)?
        };
        let mut differs = false;
        for formatted in results.into_iter().filter_map(|result| errors.collect(result)) {
            context.ui.data().put(formatted.report);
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
    fn format_targets(&self, env: &Env, errors: &mut Diagnostics) -> Fallible<Vec<Fallible<Formatted>>> {
        let (mut files, here) = (Vec::new(), [PathBuf::from(".")]);
        let targets = if self.targets.is_empty() { &here } else { &self.targets[..] };
        for target in targets {
            errors.collect(find_files(env, target, self.recursive, &mut files));
        }
        let pool = rayon::ThreadPoolBuilder::new().stack_size(STACK_BYTES).build();
        let pool = pool.or_error("Cannot start worker threads")?;
        Ok(pool.install(|| files.par_iter().map(|path| self.format_in_place(env, path)).collect()))
    }

    fn format_in_place(&self, env: &Env, path: &Path) -> Fallible<Formatted> {
        let name = path.display().to_string();
        let bytes = fs::read(env.path(path)).or_error(format!("Cannot read {name}"))?;
        let (text, diff) = self.format(&name, &bytes)?;
        let differs = text != bytes;
        if differs && self.write && !self.check {
            replace_contents(env, path, &text).or_error(format!("Cannot write {name}"))?;
        }
        let mut report = Vec::new();
        if differs && self.list {
            report.extend(format!("{name}\n").into_bytes());
        }
        if self.diff {
            report.extend(diff);
        } else if !self.list && !self.write && !self.check {
            report.extend(text);
        }
        Ok(Formatted { report, differs })
    }

    fn format_input(&self) -> Fallible<Formatted> {
        let mut bytes = Vec::new();
        io::stdin().read_to_end(&mut bytes).or_error("Cannot read standard input")?;
        let (mut text, diff) = self.format("<stdin>", &bytes)?;
        let differs = text != bytes;
        if !text.ends_with(b"\n") {
            text.push(b'\n');
        }
        Ok(Formatted { report: if self.diff || self.check { diff } else { text }, differs })
    }

    /// The formatted text, and the diff if one is wanted.
    fn format(&self, name: &str, bytes: &[u8]) -> Fallible<(Vec<u8>, Vec<u8>)> {
        let file = SourceFile::decode(name, bytes)?;
        let formatted = format_file(&file)?;
        let diff = self.diff.then(|| {
            let (old, new) = (format!("old/{name}"), format!("new/{name}"));
            TextDiff::from_lines(&file.text, &formatted).unified_diff().header(&old, &new).to_string()
        });
        Ok((with_stray_bytes(formatted, bytes), diff.unwrap_or_default().into_bytes()))
    }
}
