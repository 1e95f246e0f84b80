//! What `dependency` and `dependencies` blocks lead to.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use orogen_host::real_path;
use orogen_syntax::Diagnostic;
use orogen_value::{Str, Value};

use super::reading::Reading;
use crate::config::{Config, Section};
use crate::paths::resolve;
use crate::world::Outputs;
use crate::{Result, UNBUILT_FILES, UNIT_FILE, not_built};

pub const NOT_A_UNIT: &str = "A dependency is not a unit";

impl Reading<'_> {
    /// The block as it is once merged. A file that is not merged still sees its own.
    pub fn dependency(&self, part: usize, label: &str) -> Result<Option<Section>> {
        match (self.merged_section("dependency", label, |_| true)?, self.parts[part].file.block("dependency", label)) {
            (None, Some(own)) => self.section(part, own).map(Some),
            (merged, _) => Ok(merged),
        }
    }

    /// The units that go first.
    pub fn dependency_dirs(&self, config: &Config) -> Result<BTreeSet<PathBuf>> {
        let mut dirs = BTreeSet::new();
        for section in config.sections_of("dependency") {
            if section.flag("enabled")? != Some(false) {
                dirs.insert(self.dir_of(section)?);
            }
        }
        if let Some(section) = config.section("dependencies") {
            for path in section.texts("paths")? {
                dirs.insert(self.unit_at(&path).map_err(|error| error.at(section.span("paths")))?);
            }
        }
        Ok(dirs)
    }

    /// The value of `outputs`, if the block has one. `wanted` is the only output that is read.
    pub fn outputs(&self, section: &Section, wanted: Option<&Str>) -> Result<Option<Value>> {
        let mocks = section.value("mock_outputs");
        // Terragrunt applies with these too, so they stand in for nothing.
        if section.flag("enabled")? == Some(false) {
            return Ok(mocks.cloned());
        }
        if section.is_on("skip_outputs")? {
            if mocks.is_some() && !applies_with_mocks(section)? {
                let detail = format!(
                    "The dependency {:?} skips its outputs, and its mocks are not allowed in an apply. A plan made \
                     with them could not come true. Remove skip_outputs.",
                    section.label
                );
                return Err(Diagnostic::error("Mock outputs are not used", detail));
            }
            return Ok(mocks.cloned());
        }
        let dir = self.dir_of(section)?;
        let Outputs { values, is_incomplete } = self.outputs_of(&dir)?;
        self.run.outputs_read.borrow_mut().entry(dir).or_default().insert(wanted.cloned());
        let is_missing = values.is_known() && wanted.map_or(values.is_empty(), |name| values.get(name).is_none());
        if is_missing && is_incomplete {
            return Ok(Some(Value::dynamic()));
        }
        if values.is_empty() {
            let detail = format!(
                "The dependency {:?} has none: it has not been applied and is not part of this plan, or its module \
                 declares none. mock_outputs never stand in for them. Plan both units together, with -all, or apply \
                 that one first.",
                section.label
            );
            return Err(Diagnostic::error("A dependency has no outputs", detail));
        }
        if let Some(mocks) = mocks {
            refuse_merged_mocks(section, mocks, &values, wanted)?;
        }
        Ok(Some(values))
    }

    fn outputs_of(&self, dir: &Path) -> Result<Outputs> {
        if let Some(known) = self.run.outputs.borrow().get(dir) {
            return Ok(known.clone());
        }
        let outputs = self.run.world.outputs(dir)?;
        self.run.outputs.borrow_mut().insert(dir.to_owned(), outputs.clone());
        Ok(outputs)
    }

    fn dir_of(&self, section: &Section) -> Result<PathBuf> {
        let path = section.word("config_path")?.ok_or_else(|| section.invalid("config_path", "is empty"))?;
        self.unit_at(&path).map_err(|error| error.at(section.span("config_path")))
    }

    fn unit_at(&self, written: &str) -> Result<PathBuf> {
        let mut dir = resolve(&self.dir, written);
        if dir.ends_with(UNIT_FILE) {
            dir.pop();
        }
        if dir.is_file() {
            return Err(not_built(&format!("A unit in a file that is not named {UNIT_FILE}"), ""));
        }
        if let Some(name) = UNBUILT_FILES.iter().find(|name| dir.join(name).exists()) {
            return Err(not_built(&format!("A dependency with a {name}"), ""));
        }
        if !dir.join(UNIT_FILE).is_file() {
            let detail = format!("{} has no {UNIT_FILE}.", self.run.shown(&dir));
            return Err(Diagnostic::error(NOT_A_UNIT, detail));
        }
        let dir = real_path(&dir);
        if dir == self.dir {
            return Err(Diagnostic::error("A unit depends on itself", "It cannot be applied before it is applied."));
        }
        Ok(dir)
    }
}

fn applies_with_mocks(section: &Section) -> Result<bool> {
    let allowed = section.texts("mock_outputs_allowed_terraform_commands")?;
    Ok(allowed.is_empty() || allowed.iter().any(|command| command == "apply"))
}

/// Where Terragrunt would apply with a mock in place of an output, a `try` must not quietly give something else.
fn refuse_merged_mocks(section: &Section, mocks: &Value, outputs: &Value, wanted: Option<&Str>) -> Result<()> {
    let depth = match section.word("mock_outputs_merge_strategy_with_state")?.as_deref() {
        None if section.is_on("mock_outputs_merge_with_state")? => 1,
        None | Some("no_merge") => return Ok(()),
        Some("shallow") => 1,
        Some(_) => usize::MAX,
    };
    let is_read = |name: &Str| wanted.is_none_or(|wanted| wanted == name);
    let mut read = mocks.fields().unwrap_or_default().iter().filter(|(name, _)| is_read(name));
    match read.find(|(name, mock)| outputs.is_known() && fills_in(mock, outputs.get(name), depth - 1)) {
        Some((name, _)) if applies_with_mocks(section)? => {
            let detail = format!(
                "The dependency {:?} lacks the output {name:?} or a part of it, which Terragrunt would take from \
                 mock_outputs. Add it to that unit, or give a default with try.",
                section.label
            );
            Err(Diagnostic::error("Mock outputs are not used", detail))
        }
        _ => Ok(()),
    }
}

fn fills_in(mock: &Value, real: Option<&Value>, depth: usize) -> bool {
    let Some(real) = real else { return true };
    let inside = mock.fields().filter(|_| depth > 0 && real.fields().is_some()).unwrap_or_default();
    inside.iter().any(|(name, mock)| fills_in(mock, real.get(name), depth - 1))
}
