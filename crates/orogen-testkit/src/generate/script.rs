//! Draws a case: an apply, then rounds that each edit the configuration and run a command.

use std::collections::BTreeSet;

use rand::Rng;
use rand::seq::IteratorRandom;

use super::edits::Editor;
use super::files::files;
use super::model::{Block, Kind};

const ROUNDS: usize = 3;

struct Script {
    editor: Editor,
    steps: Vec<String>,
    files: Vec<(String, String)>,
    revisions: usize,
    /// The calls that `init` has seen.
    installed: BTreeSet<String>,
}

/// The text of a `.case` file.
pub fn draw(seed: u64) -> String {
    let (steps, files, revisions, installed) = Default::default();
    let mut script = Script { editor: Editor::new(seed), steps, files, revisions, installed };
    script.publish();
    script.steps.push("? apply".into());
    for _ in 0..ROUNDS {
        script.round();
    }
    // OpenTofu destroys what a `removed` block says to forget.
    if script.editor.model.statements.is_empty() && script.editor.rng.gen_bool(0.1) {
        script.steps.push("? apply -destroy".into());
    }
    let files: String = script.files.iter().map(|(name, text)| format!("-- {name} --\n{text}")).collect();
    format!("{}\n{files}", script.steps.join("\n"))
}

impl Script {
    fn round(&mut self) {
        self.editor.model.statements.clear();
        for _ in 0..self.editor.rng.gen_range(0..=7) {
            self.editor.edit();
        }
        self.drift();
        match self.editor.rng.gen_range(0..20) {
            0..7 => self.apply(),
            7..12 => self.partial("apply"),
            12..15 => self.partial("apply -destroy"),
            15..18 => self.refresh(),
            _ => self.import(),
        }
    }

    /// Puts the configuration as it now is in the working directory.
    fn publish(&mut self) {
        let model = &self.editor.model;
        self.revisions += 1;
        let folder = format!("v{}", self.revisions);
        self.files.extend(files(model).into_iter().map(|(name, text)| (format!("{folder}/{name}"), text)));
        self.steps.push(format!("use {folder}"));
        let calls = model.blocks.iter().filter(|block| block.kind == Kind::Call);
        let calls = calls.map(|call| model.lineage(call).into_iter().map(Block::address).collect()).collect();
        if !self.installed.is_superset(&calls) {
            self.installed = calls;
            self.steps.push("init".into());
        }
    }

    fn drift(&mut self) {
        if let Some(at) = self.editor.choose(|block| block.kind == Kind::File) {
            self.steps.push(format!("sh rm -f files/*{}[-.]*", self.editor.model.blocks[at].name));
        }
    }

    fn apply(&mut self) {
        if self.editor.rng.gen_bool(0.8) {
            self.editor.refactor();
        }
        self.publish();
        let mut step = "? apply".to_owned();
        if self.editor.rng.gen_bool(0.3)
            && let Some(at) = self.editor.choose(Block::is_managed)
        {
            let Editor { model, rng, .. } = &mut self.editor;
            let instance = model.instances(&model.blocks[at]).into_iter().choose(rng);
            step.extend(instance.map(|address| format!(" -replace '{address}'")));
        }
        self.steps.push(step);
    }

    fn partial(&mut self, command: &str) {
        self.publish();
        let flag = if self.editor.rng.gen_bool(0.5) { "-target" } else { "-exclude" };
        let mut step = format!("? {command}");
        for _ in 0..self.editor.rng.gen_range(1..=2) {
            step.extend(self.address().map(|address| format!(" {flag} '{address}'")));
        }
        self.steps.push(step);
    }

    /// A resource or call, or one instance of it.
    fn address(&mut self) -> Option<String> {
        let at = self.editor.choose(|block| block.is_managed() || block.kind == Kind::Call)?;
        let Editor { model, rng, .. } = &mut self.editor;
        let block = &model.blocks[at];
        let addresses = if rng.gen_bool(0.5) { model.places(block) } else { model.instances(block) };
        addresses.into_iter().choose(rng)
    }

    fn refresh(&mut self) {
        self.editor.model.outside += self.editor.rng.gen_range(0..2);
        self.publish();
        if self.editor.rng.gen_bool(0.6) {
            self.steps.push("? apply -refresh-only".into());
        } else {
            // What OpenTofu's refresh stores depends on the plan.
            self.steps.extend(["? plan", "? tf refresh", "tf-out state pull"].map(String::from));
        }
    }

    fn import(&mut self) {
        let imports = self.editor.add_imported();
        self.publish();
        self.steps.extend(imports.iter().map(|(address, id)| format!("? tf import '{address}' {id}")));
        self.steps.push("tf-out state pull".into());
    }
}
