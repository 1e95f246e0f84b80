//! Which directories with a `terragrunt.hcl` are roots, and a unit that a command runs on alone.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Arc;

use orogen_config::is_configuration_name;
use orogen_host::{Env, real_path};
use orogen_syntax::Diagnostic;
use orogen_terragrunt::{UNIT_FILE, is_working_dir, not_built, refuse_filter_files};

use super::discover::{Discovery, holds_only_roots, names_in, refuse_unbuilt_files};
use super::each::side_by_side;
use super::{RootsOptions, from_the_top, real};
use crate::error::{Fallible, error};
use crate::frontend::Frontend;
use crate::root::{Root, RootOptions, UNITS_VARIABLE};
use crate::runtime::Runtime;
use crate::units::Units;

/// Gives each unit its edges, and takes out of `found` what is only a part of some unit. `None` if there is no unit.
pub fn sort_out(
    runtime: &Runtime,
    top: &Env,
    frontend: &Arc<dyn Frontend>,
    options: &RootsOptions,
    found: &mut Discovery,
) -> Fallible<Option<Arc<Units>>> {
    if !found.entries.iter().any(|entry| entry.is_unit) {
        return Ok(None);
    }
    refuse_filter_files(top)?;
    let units = Units::new(runtime, top, frontend, &options.root)?;
    let dirs = found.entries.iter().filter(|entry| entry.is_unit).map(|entry| (units.dir_of(&entry.path), 0));
    // A unit's errors are reported if it is chosen.
    let outlines = side_by_side(options, dirs, |dir| Ok(units.outline(&dir).ok()))?;
    let (mut included, mut sources, mut excluded) = (BTreeSet::new(), BTreeSet::new(), BTreeSet::new());
    for outline in outlines.iter().flatten() {
        included.extend(outline.unit.includes.iter().map(|file| real_path(file)));
        sources.extend(outline.layout.iter().flat_map(|it| it.local_module_dir()).map(|dir| real_path(&dir)));
        if outline.exclusion.is_some_and(|exclusion| exclusion.takes_dependencies) {
            excluded.extend(outline.unit.dependencies.iter().cloned());
        }
    }
    found.left_out.retain(|path| !sources.contains(&units.dir_of(path)));
    found.entries.retain_mut(|entry| {
        let dir = units.dir_of(&entry.path);
        if !entry.is_unit {
            return entry.span.is_some() || !sources.contains(&dir);
        }
        let has_code = has_configuration(&dir);
        if !has_code && included.contains(&dir.join(UNIT_FILE)) {
            return false;
        }
        let Ok(outline) = units.outline(&dir) else { return true };
        entry.units_before = outline.after.iter().map(|other| units.name_of(other)).collect();
        entry.is_excluded = outline.exclusion.is_some() || excluded.contains(&dir);
        has_code || outline.unit.has_source() || outline.unit.generates_files()
    });
    Ok(Some(units))
}

fn has_configuration(dir: &Path) -> bool {
    names_in(dir).is_ok_and(|names| names.iter().any(|name| is_configuration_name(name)))
}

pub fn excluded_warning(names: &[&str]) -> Diagnostic {
    let detail = format!("An exclude block leaves these out of this command: {}.", names.join(", "));
    Diagnostic::warning("Some units are excluded", detail)
}

impl Root {
    /// The Terragrunt unit in `env`'s directory, if there is one. Its dependencies have their stored outputs.
    pub fn open_unit(
        runtime: &Runtime,
        env: &Env,
        frontend: Arc<dyn Frontend>,
        options: &RootOptions,
    ) -> Fallible<Option<Root>> {
        let is_present = |name: &&str| env.path(name).is_file();
        let names: Vec<_> =
            orogen_terragrunt::UNBUILT_FILES.into_iter().chain([UNIT_FILE]).filter(is_present).collect();
        if names.is_empty() || env.var(UNITS_VARIABLE) == Some("off") || is_working_dir(env.dir()) {
            return Ok(None);
        }
        refuse_unbuilt_files(".", &names)?;
        if holds_only_roots(runtime, env) {
            return Ok(None);
        }
        match options.command.as_str() {
            "test" => return Err(not_built("Running tests in a unit", "Run them in the module's directory.").into()),
            "fix" => {
                let detail = format!("Run \"{} fix -root=.\", which writes to the unit's source.", frontend.program());
                return Err(error("This directory is a Terragrunt unit", detail));
            }
            _ => {}
        }
        let options = RootOptions { variables: from_the_top(env, &options.variables), ..options.clone() };
        let top = real(env)?;
        let (units, dir) = (Units::new(runtime, &top, &frontend, &options)?, top.dir());
        if units.outline(dir)?.exclusion.is_some_and(|exclusion| exclusion.is_absolute) {
            return Err(error("The unit is excluded", "Its exclude block has no_run, and holds for this command."));
        }
        units.open(dir, &frontend, &options).map(Some)
    }
}
