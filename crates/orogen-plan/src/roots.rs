//! The plans of one command: that of a single root, or one for each of many.

use std::collections::BTreeMap;

use orogen_config::join_path;
use orogen_value::Str;

use crate::{Cause, LinkKind, Place, Plan, PlanMode, UNNAMED_FILE};

/// What every view of a plan is made from.
#[derive(Clone, Default)]
pub struct Plans<'a> {
    /// Each after those that it reads.
    pub roots: Vec<RootPlan<'a>>,
    /// The roots that have no plan, because they failed or one that they read did.
    pub unplanned: Vec<&'a str>,
}

#[derive(Clone, Copy)]
pub struct RootPlan<'a> {
    /// Empty for the root of a command that runs on one.
    pub name: &'a str,
    /// Its directory, from the top.
    pub path: &'a str,
    pub plan: &'a Plan,
}

impl<'a> From<&'a Plan> for Plans<'a> {
    fn from(plan: &'a Plan) -> Self {
        Self { roots: vec![RootPlan { name: "", path: ".", plan }], unplanned: Vec::new() }
    }
}

impl<'a> From<&Plans<'a>> for Plans<'a> {
    fn from(plans: &Plans<'a>) -> Self {
        plans.clone()
    }
}

impl<'a> Plans<'a> {
    /// The plan of a command that runs on one root.
    pub fn single(&self) -> Option<&'a Plan> {
        self.roots.first().filter(|root| root.name.is_empty()).map(|root| root.plan)
    }

    pub fn all(&self) -> impl Iterator<Item = &'a Plan> + Clone + use<'_, 'a> {
        self.roots.iter().map(|root| root.plan)
    }

    pub fn mode(&self) -> PlanMode {
        self.all().next().map(|plan| plan.mode).unwrap_or_default()
    }

    pub fn errored(&self) -> bool {
        !self.unplanned.is_empty() || self.all().any(|plan| plan.errored)
    }

    /// Whether there is anything to approve.
    pub fn is_applyable(&self) -> bool {
        !self.errored() && self.all().any(Plan::is_applyable)
    }

    pub fn has_deferred(&self) -> bool {
        self.all().any(|plan| !plan.deferred.is_empty())
    }
}

impl RootPlan<'_> {
    /// Something in this root, as a user names it: with `ROOT:` in front, if there are many.
    pub fn qualify(&self, subject: impl std::fmt::Display) -> String {
        if self.name.is_empty() { subject.to_string() } else { format!("{}:{subject}", self.name) }
    }
}

impl Place {
    /// The same place, seen from the directory in which the root lies at `path`. See [`Plan::originals`].
    pub fn seen_from_top(&self, path: &str, originals: &BTreeMap<Str, Str>) -> Place {
        Place { file: file_from_top(path, originals.get(&self.file).unwrap_or(&self.file)).into(), line: self.line }
    }
}

/// The name of a root's file, from the directory in which the root lies at `path`.
pub fn file_from_top(path: &str, file: &str) -> String {
    // Text that is in no file has a name such as `<value for var.x>`.
    if path == "." || file.starts_with(['<', '-']) || std::path::Path::new(file).is_absolute() {
        return file.to_owned();
    }
    join_path(path, file)
}

impl Plan {
    /// Makes every place that explains the plan start from the top.
    pub fn name_files_from_top(&mut self, path: &str) {
        let rename = |place: &mut Place| *place = place.seen_from_top(path, &self.originals);
        for cause in self.changes.iter_mut().flat_map(|change| &mut change.causes) {
            match cause {
                Cause::Argument { place, .. }
                | Cause::Drift { place, .. }
                | Cause::Unedited { place, .. }
                | Cause::NotConfigured { place, .. }
                | Cause::ForcedOrder { place, .. } => place.iter_mut().for_each(rename),
                Cause::TriggeredBy { place, .. } => rename(place),
                _ => {}
            }
        }
        for link in &mut self.links {
            link.place.iter_mut().for_each(rename);
            // A function's origin is a file. Of a variable's, only a line of a file has a colon.
            if let LinkKind::Input { origin } = &mut link.kind
                && (origin.contains(':') || (link.subject.ends_with("()") && origin != UNNAMED_FILE))
            {
                *origin = file_from_top(path, origin);
            }
        }
        self.remarks.iter_mut().flat_map(|remark| &mut remark.place).for_each(rename);
        self.outputs.iter_mut().flat_map(|output| &mut output.place).for_each(rename);
        self.deferred.iter_mut().flat_map(|deferred| &mut deferred.place).for_each(rename);
    }
}
