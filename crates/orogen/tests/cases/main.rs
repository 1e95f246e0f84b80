//! One test for each `.case` file below this directory.

use std::path::Path;

use libtest_mimic::{Arguments, Completion, Trial};
use orogen_testkit::case::{self, Case};
use orogen_testkit::skip_named;

fn main() -> std::process::ExitCode {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/cases");
    let trials = case::find(&root).map(|path| {
        let name = path.strip_prefix(&root).unwrap_or(&path).with_extension("").display().to_string();
        Trial::ignorable_test(name.clone(), move || {
            let mut case = Case::load(&path)?;
            case.built_program = env!("CARGO_BIN_EXE_orogen").into();
            if let Some(reason) = case.missing_requirement() {
                skip_named(&name, &reason)?;
                return Ok(Completion::ignored_with(reason));
            }
            case.check(Path::new(env!("CARGO_BIN_EXE_orogen")))?;
            Ok(Completion::Completed)
        })
    });
    libtest_mimic::run(&Arguments::from_args(), trials.collect()).exit_code()
}
