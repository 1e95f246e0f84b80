//! One file for the plans of many roots.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use foldhash::HashMap;
use orogen_config::Config;
use orogen_host::Env;
use orogen_plan::file::roots::{self as format, File};
use orogen_plan::{Comparison, Plans, RootPlan};
use orogen_syntax::{Diagnostic, Diagnostics};

use super::Roots;
use super::each::side_by_side;
use super::locked::LockedRoots;
use super::member::{Labels, Member};
use super::plan::PlannedRoots;
use super::schedule::locked;
use super::sealing::{self, Shares};
use crate::error::{Fallible, OrError, error};
use crate::run::{SavedPlan, require_complete, unreadable, write_plan_file};

/// The plans of many roots, from a file. [`Roots::resume`] makes them ready to apply.
pub struct SavedRoots {
    /// Each after those that it reads.
    roots: Vec<SavedRoot>,
    unplanned: Vec<String>,
    shares: Shares,
    file_name: String,
}

struct SavedRoot {
    name: String,
    path: String,
    reads: Vec<String>,
    saved: SavedPlan,
}

impl LockedRoots<'_> {
    /// Writes the plans to a file that only its owner can read, encrypted if any root's plan would be.
    pub fn save_plan(&self, planned: &PlannedRoots, path: &Path) -> Fallible<()> {
        let top = &self.roots.top;
        let unplanned = planned.plans().unplanned.into_iter().map(str::to_owned).collect();
        let mut file = File { roots: Vec::new(), unplanned };
        for (position, plan) in planned.each() {
            let member = self.members[position];
            let bytes = locked(&self.locks[position]).encode_plan(plan, &top.path(path));
            file.roots.push(format::Entry {
                name: member.entry.name.clone(),
                path: member.entry.path.clone(),
                reads: planned.edges[position].iter().map(|&other| self.members[other].name().to_owned()).collect(),
                plan: bytes.map_err(|errors| member.label(errors))?.into(),
            });
        }
        write_plan_file(top, path, &sealing::seal(&self.members, file.encode().or_error("Cannot save the plan")?)?)
    }
}

impl LockedRoots<'_> {
    /// For each root of either run, as [`Locked::compare`](crate::Locked::compare) does for one.
    pub fn compare<'p>(&self, approved: &'p SavedRoots, new: &'p PlannedRoots) -> Fallible<Vec<Comparison<'p>>> {
        require_complete(approved.plans())?;
        let mut unmatched: BTreeMap<_, _> = approved.roots.iter().map(|root| (root.name.as_str(), root)).collect();
        let mut comparisons = Vec::new();
        for (position, plan) in new.each() {
            let (member, root) = (new.members[position], new.members[position].name());
            let Some(saved) = unmatched.remove(root) else {
                comparisons.push(Comparison::one_sided(root, None, Some(plan)));
                continue;
            };
            self.roots.member_for(saved, approved)?;
            let comparison = locked(&self.locks[position]).compare(&saved.saved, plan);
            comparisons.push(Comparison { root, ..comparison.map_err(|errors| member.label(errors))? });
        }
        comparisons.extend(
            unmatched.into_iter().map(|(name, root)| Comparison::one_sided(name, Some(&root.saved.plan), None)),
        );
        Ok(comparisons)
    }
}

impl SavedRoots {
    /// `None` if the file holds something else, or cannot be read. `open` is called only if it is encrypted.
    pub fn read(top: &Env, path: &Path, open: impl FnOnce() -> Fallible<Roots>) -> Fallible<Option<SavedRoots>> {
        // A pipe can be read only once.
        let Some(mut bytes) = top.path(path).is_file().then(|| std::fs::read(top.path(path)).ok()).flatten() else {
            return Ok(None);
        };
        let (shares, file_name) = (sealing::shares_in(&bytes), path.display().to_string());
        if let Some(shares) = &shares {
            bytes = sealing::open(&open()?, shares, bytes, &file_name)?;
        }
        if !format::is_plan(&bytes) {
            return Ok(None);
        }
        let file =
            File::decode(&bytes).map_err(|it| error(unreadable(path), format!("It cannot be used because {it}.")))?;
        let decode = |format::Entry { name, path: dir, reads, plan }| {
            Ok(SavedRoot { name, path: dir, reads, saved: SavedPlan::decode(top, path, &plan)? })
        };
        let roots = file.roots.into_iter().map(decode).collect::<Fallible<_>>()?;
        Ok(Some(SavedRoots { roots, unplanned: file.unplanned, shares: shares.unwrap_or_default(), file_name }))
    }

    pub fn plans(&self) -> Plans<'_> {
        let roots =
            self.roots.iter().map(|root| RootPlan { name: &root.name, path: &root.path, plan: &root.saved.plan });
        Plans { roots: roots.collect(), unplanned: self.unplanned.iter().map(String::as_str).collect() }
    }

    /// Each root's configuration as it was, in the order of [`Self::plans`].
    pub fn configs(&self) -> Fallible<Vec<Config>> {
        self.roots.iter().map(|root| root.saved.config().map_err(|errors| root.labels().all(errors))).collect()
    }

    /// The warnings about the operations that were pending when the plans were made.
    pub fn pending_warnings(&self, program: &str) -> Vec<Diagnostic> {
        let warning = |root: &SavedRoot| Some(root.labels().all(root.saved.pending_warning(program)?.into()));
        self.roots.iter().filter_map(warning).flatten().collect()
    }
}

impl SavedRoot {
    fn labels(&self) -> Labels {
        Labels::new(&self.name, &self.path)
    }
}

impl Roots {
    /// Locks the roots of a saved plan, and makes it ready to apply if nothing that it rests on has changed in any.
    pub fn resume(&self, saved: SavedRoots) -> Fallible<(LockedRoots<'_>, PlannedRoots<'_>)> {
        require_complete(saved.plans())?;
        let members = saved.roots.iter().map(|root| self.member_for(root, &saved)).collect::<Fallible<Vec<_>>>()?;
        let mut positions = HashMap::default();
        let mut edges = Vec::new();
        for (position, root) in saved.roots.iter().enumerate() {
            let earlier: Option<BTreeSet<_>> = root.reads.iter().map(|name| positions.get(name).copied()).collect();
            edges.push(
                earlier.ok_or_else(|| error(unreadable(saved.file_name.as_ref()), "It is damaged. Plan again."))?,
            );
            positions.insert(&root.name, position);
        }
        let jobs = members.iter().zip(saved.roots).map(|job| (job, 0));
        let prepared = side_by_side(&self.options, jobs, |(member, root)| {
            member.root()?.prepare_to_resume(root.saved).map_err(|errors| member.label(errors))
        })?;
        let (locks, planned) = self.lock_all(members.clone(), edges.clone(), prepared, |both| both)?;
        let (order, planned) = ((0..members.len()).collect(), planned.into_iter().map(Some).collect());
        Ok((locks, PlannedRoots { members, planned, edges, order, diagnostics: Diagnostics::new() }))
    }

    fn member_for(&self, root: &SavedRoot, saved: &SavedRoots) -> Fallible<&Member> {
        let member = self.member(&root.name).ok().filter(|member| member.entry.path == root.path);
        let Some(member) = member else {
            let detail = format!(
                "It is for a root named {} in the directory {}, and there is none here. Apply it where it was made.",
                root.name, root.path
            );
            return Err(error("Saved plan is for other roots", detail));
        };
        if member.entry.is_excluded {
            return Err(member.label(error("The unit is excluded", "An exclude block keeps it from being applied.")));
        }
        sealing::require_share(member, &saved.shares, &saved.file_name)?;
        Ok(member)
    }
}
