//! The blocks that `fix` proposes, and the files that they go into.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};

use foldhash::HashSet;
use orogen_config::join_path;
use orogen_host::Env;

use crate::error::{Fallible, OrError};

/// See [`Root::propose_fixes`](crate::Root::propose_fixes).
#[derive(Default)]
pub struct Proposal {
    /// By the directory of their module.
    pub(super) blocks: BTreeMap<String, Vec<String>>,
    /// The objects that the plan destroys even with the blocks, each with a few words on why.
    pub destroyed: Vec<String>,
    /// Some blocks could not be planned yet, so another look may find more.
    pub is_partial: bool,
}

impl Proposal {
    /// Each directory that gets blocks, with those as a formatted file.
    pub fn texts(&self) -> impl Iterator<Item = (&str, String)> {
        self.blocks.iter().map(|(dir, blocks)| (dir.as_str(), orogen_syntax::format(&blocks.join("\n"))))
    }

    /// Takes in the proposal of one of many roots. Roots that share a module propose the same blocks for it.
    pub(crate) fn merge(&mut self, other: Proposal, root: &str, from_top: impl Fn(&str) -> String) {
        for (dir, blocks) in other.blocks {
            let ours = self.blocks.entry(from_top(&dir)).or_default();
            let known: HashSet<String> = ours.iter().cloned().collect();
            ours.extend(blocks.into_iter().filter(|block| !known.contains(block)));
        }
        self.destroyed.extend(other.destroyed.iter().map(|object| format!("{root}:{object}")));
        self.is_partial |= other.is_partial;
    }

    /// Writes a text to a new file in `dir`, and returns its name.
    pub fn write(env: &Env, dir: &str, text: &str) -> Fallible<PathBuf> {
        // A `.tofu` file of the same name would hide the new one.
        let is_taken = |path: &Path| path.symlink_metadata().is_ok() || path.with_extension("tofu").exists();
        let (mut name, mut number) = (PathBuf::from(join_path(dir, "fixes.tf")), 1);
        while is_taken(&env.path(&name)) {
            number += 1;
            name.set_file_name(format!("fixes_{number}.tf"));
        }
        let written = File::create_new(env.path(&name)).and_then(|mut file| file.write_all(text.as_bytes()));
        written.or_error(format!("Cannot write {}", name.display()))?;
        Ok(name)
    }
}
