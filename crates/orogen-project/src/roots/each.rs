//! The commands that do the same in each root, and need no plan.

use std::collections::BTreeMap;
use std::sync::Mutex;

use foldhash::HashMap;
use orogen_addr::Target;
use orogen_state::{Moving, OutputState};
use orogen_syntax::{Diagnostic, Diagnostics};
use orogen_value::Str;

use super::graph::{edges_between, order};
use super::member::Member;
use super::schedule::{self, Attempt, Task, locked};
use super::{Roots, RootsOptions};
use crate::edit::MoveRequest;
use crate::error::{Fallible, error};
use crate::init::{InitOptions, InitReporter};
use crate::providers::plugin_processes;
use crate::root::Root;

/// The outputs that one root has stored.
pub struct RootOutputs<'r> {
    pub name: &'r str,
    pub path: &'r str,
    pub outputs: BTreeMap<Str, OutputState>,
}

impl Roots {
    /// Initialises each root. `reporter` is given its name. A file in `-backend-config` is named from the top.
    pub fn init<'a>(
        &mut self,
        options: &InitOptions,
        reporter: &(dyn Fn(&str) -> Box<dyn InitReporter + 'a> + Sync),
    ) -> Fallible<()> {
        self.refuse_faulty_units()?;
        let mut options = options.clone();
        for name in options.backend.config.iter_mut().filter(|text| !text.is_empty() && !text.contains('=')) {
            *name = self.top.path(&*name).display().to_string();
        }
        options.plugin_dirs.iter_mut().for_each(|dir| *dir = self.top.path(&*dir));
        let _guard = self.frontend.defer_exit();
        // The roots of one directory share its lock file, so they take turns.
        let mut by_path = BTreeMap::<String, Vec<&mut Member>>::new();
        for member in self.members.iter_mut().filter(|member| member.is_chosen()) {
            by_path.entry(member.entry.path.clone()).or_default().push(member);
        }
        let init_each = |members: Vec<&mut Member>| {
            let mut errors = Diagnostics::new();
            for member in members {
                let reporter = reporter(&member.entry.name);
                let outcome = member.root_mut().and_then(|root| root.init(&options, &*reporter));
                errors.collect(outcome.map_err(|cause| member.label(cause)));
            }
            errors.into_result(())
        };
        side_by_side(&self.options, by_path.into_values().map(|members| (members, 1)), init_each).map(drop)
    }

    /// Validates each root, and the edges between them as far as they are known without a state.
    pub fn validate(&self, test_dir: Option<&str>) -> Diagnostics {
        if let Err(errors) = self.refuse_faulty_units() {
            return errors;
        }
        let chosen = self.chosen();
        let providers =
            |member: &Member| member.root().and_then(Root::config).map_or(0, |config| plugin_processes(&config));
        let validate = |member: &Member| {
            let root = member.root()?;
            let found = root.validate(test_dir);
            root.plugins().into_iter().for_each(|plugins| plugins.end_unused());
            Ok(member.label(found))
        };
        let mut diagnostics = Diagnostics::new();
        let found = diagnostics.collect(self.each(&chosen, providers, validate));
        diagnostics.extend(found.into_iter().flatten().flatten());
        // Before a backend is initialised, two roots may lack the very settings that tell their states apart.
        if diagnostics.collect(self.survey(false)).is_some()
            && chosen.iter().all(|it| it.root().and_then(Root::backend_settings).is_ok())
        {
            diagnostics.collect(self.refuse_shared_states());
        }
        diagnostics.collect(order(&chosen, &edges_between(&chosen)));
        diagnostics
    }

    pub fn outputs(&self) -> Fallible<Vec<RootOutputs<'_>>> {
        let chosen = self.chosen();
        let outputs = self.each(&chosen, |_| 0, |member| member.root()?.read_outputs())?;
        let both = chosen.iter().zip(outputs);
        Ok(both
            .map(|(member, outputs)| RootOutputs { name: member.name(), path: &member.entry.path, outputs })
            .collect())
    }

    /// Moves objects from the root `giver` to `taker`, under both locks. See [`Root::move_objects`](crate::Root::move_objects).
    pub fn move_objects(&self, giver: &str, taker: &str, request: &MoveRequest) -> Fallible<Vec<(Target, Target)>> {
        let (source, destination) = (self.member(giver)?, self.member(taker)?);
        let _guard = self.frontend.defer_exit();
        if giver == taker {
            return source.root()?.move_objects(request).map_err(|errors| source.label(errors));
        }
        for member in [source, destination] {
            let root = member.root()?;
            root.backend_settings().and_then(|_| root.encryption()).map_err(|it| member.label(it))?;
        }
        let mark = Moving { from: format!("{giver}:{}", request.from), to: format!("{taker}:{}", request.to) };
        let moves = source.root()?.move_to(destination.root()?, request, &mark)?;
        let encrypts = |member: &Member| member.root().and_then(Root::encryption).is_ok_and(|it| it.state.encrypts());
        if encrypts(source) && !encrypts(destination) {
            let detail = format!("The root {giver} encrypts its state, and {taker} does not.");
            self.frontend.warn(Diagnostic::warning("The objects move to a state that is not encrypted", detail));
        }
        Ok(moves)
    }

    /// Does `work` for each of `members`, side by side. `providers` says how many plugins it starts.
    pub(super) fn each<'m, T: Send>(
        &self,
        members: &[&'m Member],
        providers: impl Fn(&Member) -> usize,
        work: impl Fn(&'m Member) -> Fallible<T> + Sync,
    ) -> Fallible<Vec<T>> {
        let jobs = members.iter().map(|&member| (member, providers(member)));
        side_by_side(&self.options, jobs, |member| work(member).map_err(|errors| member.label(errors)))
    }
}

/// The results in the order of the jobs, each of which comes with the number of plugins that it starts.
/// A failure does not stop the others, so that one run shows every error.
pub fn side_by_side<J: Send, T: Send>(
    options: &RootsOptions,
    jobs: impl Iterator<Item = (J, usize)>,
    work: impl Fn(J) -> Fallible<T> + Sync,
) -> Fallible<Vec<T>> {
    let (jobs, tasks): (Vec<_>, Vec<_>) =
        jobs.map(|(job, providers)| (Mutex::new(Some(job)), Task { after: Vec::new(), providers })).unzip();
    let results = Mutex::new(HashMap::default());
    schedule::run(&tasks, options.max_providers, &options.root.cancel, |position| {
        let result = locked(&jobs[position]).take().map(&work);
        locked(&results).extend(result.map(|result| (position, result)));
        Attempt::Done
    });
    let (mut results, mut values, mut errors) = (locked(&results), Vec::new(), Diagnostics::new());
    for position in 0..tasks.len() {
        values.extend(errors.collect(results.remove(&position).unwrap_or_else(|| Err(cut_short(options)))));
    }
    errors.finish().into_result(values)
}

/// Why a root that nothing held back has no result.
pub fn cut_short(options: &RootsOptions) -> Diagnostics {
    match options.root.cancel.is_raised() {
        true => error("Interrupted", "A signal stopped the command."),
        false => error("The command was cut short", "The cause is shown above."),
    }
}
