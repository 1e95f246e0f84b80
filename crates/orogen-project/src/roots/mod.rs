//! Many roots as one: which there are, which reads which, and commands that run on them all.

mod affected;
mod apply;
mod discover;
mod each;
mod exchange;
mod graph;
mod locked;
mod manifest;
mod member;
mod plan;
mod saved;
mod schedule;
mod sealing;
mod units;
mod warnings;

use std::collections::BTreeSet;
use std::sync::Arc;

use globset::GlobMatcher;
use orogen_config::inputs::{Flag, Inputs};
use orogen_host::{Env, Files};
use orogen_syntax::{Diagnostics, suggestion};

use crate::error::{Fallible, OrError, error};
use crate::frontend::Frontend;
use crate::root::RootOptions;
use crate::runtime::Runtime;
use crate::units::Units;
pub use apply::{Account, Fate, RootsReview};
pub use discover::holds_only_roots;
use discover::{Discovery, discover};
pub use each::RootOutputs;
pub use graph::Listed;
pub use locked::{LockedRoots, Watcher};
pub use manifest::Entry;
use member::Member;
pub use plan::{PlannedRoots, RootsPlanOptions};
pub use saved::SavedRoots;

/// See [`Roots::open`].
#[derive(Clone)]
pub struct RootsOptions {
    /// For each root. Its variables are given to the roots that declare them, and their files are named from the top.
    pub root: RootOptions,
    /// Choose only the roots whose names match one of these, if there are any.
    pub patterns: Vec<String>,
    /// Choose only the roots that read a file that has changed since this git revision, and those that come after them.
    pub affected: Option<String>,
    /// No root starts if it would take the number of plugin processes past this. One that needs more runs alone.
    pub max_providers: usize,
}

impl Default for RootsOptions {
    fn default() -> RootsOptions {
        RootsOptions { root: RootOptions::default(), patterns: Vec::new(), affected: None, max_providers: 6 }
    }
}

/// The roots below a directory, which is called the top, and those of them that are chosen.
///
/// Each diagnostic that arises in a root names it, and names files from the top.
pub struct Roots {
    top: Env,
    frontend: Arc<dyn Frontend>,
    options: RootsOptions,
    /// Sorted by name.
    members: Vec<Member>,
    /// Set if any root is a Terragrunt unit.
    units: Option<Arc<Units>>,
    /// Directories that look like roots, and do not count.
    pub left_out: Vec<String>,
}

impl Roots {
    pub fn open(runtime: &Runtime, top: Env, frontend: Arc<dyn Frontend>, options: RootsOptions) -> Fallible<Roots> {
        let top = real(&top)?;
        let mut found = discover(runtime, &top)?;
        let units = units::sort_out(runtime, &top, &frontend, &options, &mut found)?;
        let Discovery { entries, left_out, module_dirs } = found;
        if entries.is_empty() {
            return Err(none_found(&left_out));
        }
        let names: Vec<_> = entries.iter().map(|entry| entry.name.as_str()).collect();
        let matchers = options.patterns.iter().map(|text| matcher(text, &names)).collect::<Fallible<Vec<_>>>()?;
        let shared = from_the_top(&top, &options.root.variables);
        let (mut members, mut errors) = (Vec::new(), Diagnostics::new());
        let is_named = |entry: &Entry| matchers.is_empty() || matchers.iter().any(|it| it.is_match(&entry.name));
        let excluded = entries.iter().filter(|entry| entry.is_excluded && is_named(entry));
        let excluded: Vec<_> = excluded.map(|entry| entry.name.as_str()).collect();
        if !excluded.is_empty() {
            frontend.warn(units::excluded_warning(&excluded));
        }
        let turn = Arc::default();
        for entry in entries {
            let is_chosen = is_named(&entry) && !entry.is_excluded;
            let options =
                RootOptions { variables: Vec::new(), shared_variables: shared.clone(), ..options.root.clone() };
            match Member::open(runtime, &top, &frontend, &turn, entry, options, units.as_ref()) {
                Ok(member) => {
                    member.choose(is_chosen);
                    members.push(member);
                }
                Err(cause) if is_chosen => errors.extend(cause),
                Err(_) => {}
            }
        }
        let roots = errors.into_result(Roots { top, frontend, options, members, units, left_out })?;
        roots.refuse_shared_data_dirs()?;
        roots.check_shared_variables()?;
        roots.check_limits()?;
        if let Some(revision) = &roots.options.affected {
            affected::narrow(&roots, revision, &module_dirs)?;
        }
        Ok(roots)
    }

    /// The names of the chosen roots, sorted.
    pub fn names(&self) -> Vec<&str> {
        self.chosen().into_iter().map(Member::name).collect()
    }

    /// Fails unless the root is among the chosen.
    pub fn require(&self, name: &str) -> Fallible<()> {
        if self.member(name)?.is_chosen() {
            return Ok(());
        }
        Err(error(format!("The root {name} is left out"), "-root, -affected or -target chooses only others."))
    }

    /// Chooses these roots alone.
    pub fn narrow(&self, names: &BTreeSet<&str>) -> Fallible<()> {
        names.iter().try_for_each(|name| self.require(name))?;
        self.members.iter().for_each(|member| member.choose(names.contains(member.name())));
        Ok(())
    }

    fn chosen(&self) -> Vec<&Member> {
        self.members.iter().filter(|member| member.is_chosen()).collect()
    }

    fn member(&self, name: &str) -> Fallible<&Member> {
        match self.members.binary_search_by(|member| member.name().cmp(name)) {
            Ok(position) => Ok(&self.members[position]),
            Err(_) => Err(no_such_root(name, self.members.iter().map(Member::name))),
        }
    }

    /// Before any unit is laid out, or any hook runs.
    fn refuse_faulty_units(&self) -> Fallible<()> {
        let errors = self.chosen().into_iter().filter_map(|member| Some(member.label(member.outline()?.err()?)));
        errors.flatten().collect::<Diagnostics>().into_result(())
    }

    fn refuse_shared_data_dirs(&self) -> Fallible<()> {
        let mut seen = BTreeSet::new();
        let data_dir = |env: Env| orogen_host::real_path(&env.path(crate::layout::data_dir(&env)));
        let mut is_shared = |member: &&Member| member.entry.env(&self.top).is_ok_and(|env| !seen.insert(data_dir(env)));
        let Some(second) = self.members.iter().find(&mut is_shared) else {
            return Ok(());
        };
        let detail = "Another root has the same one, so each would take the other's backend for its own. Unset \
                      TF_DATA_DIR, or make it a path inside each root.";
        Err(second.label(error("The data directory is shared", detail)))
    }

    fn check_limits(&self) -> Fallible<()> {
        let limits = &self.options.root.parallelism;
        if limits.by_provider.is_empty() {
            return Ok(());
        }
        let chosen = self.chosen().into_iter();
        // Whatever needs a root that cannot be read reports that.
        let Ok(configs) = chosen.map(|member| member.root()?.config()).collect::<Fallible<Vec<_>>>() else {
            return Ok(());
        };
        self.frontend.check(limits.unused_limits(&configs.iter().map(|config| &**config).collect::<Vec<_>>()))
    }

    /// A name that no root declares is a mistake, as it is for one root.
    fn check_shared_variables(&self) -> Fallible<()> {
        if self.options.root.variables.is_empty() {
            return Ok(());
        }
        let mut given = Inputs::default();
        self.frontend.check(given.add_flags(&self.options.root.variables, &Files::new(&self.top)))?;
        // A root that cannot be read may be the one that declares it.
        if self.refuse_faulty_units().is_err() || self.members.iter().any(Member::is_left_closed) {
            return Ok(());
        }
        let Ok(modules) = self.members.iter().map(|member| member.root()?.module()).collect::<Fallible<Vec<_>>>()
        else {
            return Ok(());
        };
        self.frontend.check(given.report_undeclared(&modules.iter().map(|module| &**module).collect::<Vec<_>>()))
    }
}

impl Entry {
    /// The root of that name below `top`, for a command that runs on it alone.
    pub fn find(runtime: &Runtime, top: &Env, name: &str) -> Fallible<Entry> {
        let entries = discover(runtime, &real(top)?)?.entries;
        let bare = bare_name(name);
        let found = entries.iter().find(|entry| entry.name == bare);
        found.cloned().ok_or_else(|| no_such_root(name, entries.iter().map(|entry| entry.name.as_str())))
    }
}

fn from_the_top(top: &Env, flags: &[Flag]) -> Vec<Flag> {
    let absolute = |flag: &Flag| match flag {
        Flag::VarFile(path) => Flag::VarFile(top.path(path).display().to_string()),
        other => other.clone(),
    };
    flags.iter().map(absolute).collect()
}

/// A root's name, from its path as a shell completes it.
fn bare_name(typed: &str) -> String {
    orogen_config::join_path(".", &orogen_host::with_slashes(typed))
}

fn matcher(pattern: &str, names: &[&str]) -> Fallible<GlobMatcher> {
    let bare = bare_name(pattern);
    let text = if names.contains(&bare.as_str()) { globset::escape(&bare) } else { bare };
    let matcher = manifest::glob(&text).map_err(|cause| error(format!("Invalid -root pattern {pattern:?}"), cause))?;
    if !names.iter().any(|name| matcher.is_match(name)) {
        return Err(no_such_root(pattern, names.iter().copied()));
    }
    Ok(matcher)
}

fn no_such_root<'a>(name: &str, names: impl Iterator<Item = &'a str>) -> Diagnostics {
    let detail = format!("The \"roots\" command lists those that there are.{}", suggestion(name, names));
    error(format!("No root is named {name:?}"), detail)
}

fn none_found(left_out: &[String]) -> Diagnostics {
    let mut detail = format!(
        "A root is a directory with a backend block, a cloud block, a local state or a terragrunt.hcl, or an \
         entry in {}.",
        manifest::FILE_NAME
    );
    if !left_out.is_empty() {
        detail += " These have none of that:\n";
        left_out.iter().for_each(|dir| detail += &format!("\n  {dir}"));
    }
    error("No roots were found", detail)
}

/// Roots are named by their real paths from the top's, and Windows keeps a directory as the user spelt it.
fn real(top: &Env) -> Fallible<Env> {
    top.in_dir(".").or_error("Cannot use the working directory")
}
