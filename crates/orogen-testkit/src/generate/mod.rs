//! Differential testing: draws a case from a seed, has OpenTofu record it, and plays it with the tool under test.

mod edits;
mod files;
mod known;
mod model;
mod references;
mod script;

use std::fs;
use std::path::{Path, PathBuf};

use crate::case::Case;

/// Where [`play`] leaves a seed's case, with OpenTofu's answers beside it.
pub fn case_path(folder: &Path, seed: u64) -> PathBuf {
    folder.join(format!("seed-{seed:04}.case"))
}

/// Gives the reason if the case ends early, at a step where the tools differ on purpose.
/// OpenTofu is asked only if `folder` has no answers for the same text.
pub fn play(seed: u64, tool: &Path, folder: &Path) -> Result<Option<&'static str>, String> {
    let path = case_path(folder, seed);
    let text = format!("# Drawn by `cargo xtask generate --seeds {seed}`.\n{}", script::draw(seed));
    store(&path, &text).map_err(|cause| format!("cannot write {}: {cause}", path.display()))?;
    let case = Case::load(&path)?;
    if !path.with_extension("jsonl").exists() {
        case.record_once()?;
    }
    let Some(mismatch) = case.first_mismatch(tool)? else { return Ok(None) };
    let message = mismatch.message.clone();
    known::explain(mismatch).map(Some).ok_or(message)
}

/// Writes a case, and drops the answers that were for another text.
fn store(path: &Path, text: &str) -> std::io::Result<()> {
    if fs::read_to_string(path).is_ok_and(|old| old == text) {
        return Ok(());
    }
    path.parent().map_or(Ok(()), fs::create_dir_all)?;
    if path.with_extension("jsonl").exists() {
        fs::remove_file(path.with_extension("jsonl"))?;
    }
    fs::write(path, text)
}
