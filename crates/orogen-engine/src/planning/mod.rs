//! Planning: a walk over the program that refreshes objects, asks providers for changes, and collects a [`Plan`].
//!
//! [`normal`], [`destroy`] and [`refresh`] each make one kind of plan. The other modules are what they share.

mod actions;
mod causes;
mod changes;
mod data;
mod deferral;
mod destroy;
mod files;
mod finish;
mod lost_secrets;
mod moves;
mod normal;
mod orphans;
mod outputs;
mod prior;
mod query;
mod read_ahead;
mod refresh;
mod relevant;
mod renames;
mod safeguards;
mod selection;
mod unmatched;
mod upstream;
mod walk;

use std::cell::RefCell;
use std::rc::Rc;

use orogen_plan::{Observer, Plan, PlanMode};
use orogen_state::State;
use orogen_syntax::Diagnostics;

pub use changes::Planned;
pub use moves::MovedState;
pub use query::query;
pub use renames::transfer_hints;

use self::changes::Changes;
use self::deferral::Deferrals;
use self::prior::PriorState;
use self::selection::Selection;
use self::upstream::Upstreams;
use crate::engine::Parts;
use crate::eval::{Evaluation, OnFailure, Phase, missing_variables};
use crate::objects::Objects;
use crate::order::Lateness;
use crate::validate::validate;
use crate::walk::Outcome;
use crate::{Inputs, PlanOptions};

/// The parts that every kind of plan is made with.
pub struct Planner<'p, 'r> {
    eval: &'p Evaluation<'r>,
    objects: &'p Objects<'p, 'r>,
    options: &'p PlanOptions,
    selection: Selection,
    moved: &'p MovedState<'p>,
    prior: PriorState<'p, 'r>,
    changes: RefCell<Changes>,
    deferrals: Deferrals<'p, 'r>,
    upstreams: Rc<Upstreams<'p, 'r>>,
    lateness: Lateness<'r>,
}

impl<'p, 'r> Planner<'p, 'r> {
    fn new(
        eval: &'p Evaluation<'r>,
        objects: &'p Objects<'p, 'r>,
        options: &'p PlanOptions,
        selection: Selection,
        moved: &'p MovedState<'p>,
    ) -> Self {
        let upstreams = Rc::new(Upstreams::new(eval, objects, &moved.state, options.awaited_root.clone()));
        let may_defer = options.allow_deferral && options.mode == PlanMode::Normal;
        Planner {
            eval,
            objects,
            options,
            lateness: Lateness::of_blocks(eval.program, |node| selection.is_planned(node)),
            selection,
            moved,
            prior: PriorState::new(eval, objects, moved),
            changes: RefCell::default(),
            deferrals: Deferrals::new(eval, objects, Rc::clone(&upstreams), may_defer),
            upstreams,
        }
    }
}

pub fn plan(
    engine: Parts<'_>,
    state: &State,
    inputs: &Inputs,
    options: &PlanOptions,
    observer: Option<&mut dyn Observer>,
) -> (Option<Plan>, Diagnostics) {
    let validated = validate(engine, missing_variables(engine.program.config, inputs), true);
    let mut diagnostics = validated.run.take_diagnostics();
    if diagnostics.has_errors() {
        return (None, diagnostics);
    }
    // An invoked action needs the values of what it refers to, and changes none of it.
    let mode = if options.invoke.is_empty() { options.mode } else { PlanMode::RefreshOnly };
    let mut eval = Evaluation::new(engine, Phase::Plan, inputs, observer.map(|observer| observer as _));
    eval.on_failure = match mode {
        PlanMode::Normal => OnFailure::Error,
        PlanMode::RefreshOnly => OnFailure::Warn,
        PlanMode::Destroy => OnFailure::Skip,
    };
    eval.environment.plan_timestamp = Some(timestamp());
    eval.constants.swap(&validated.constants);
    let files_validated = validated.files.take();
    drop(validated);
    eval.files.start();
    let mut options = PlanOptions { mode, ..options.clone() };
    options.replace.sort();
    let mut plan = plan_in_mode(&eval, state, &options).ok();
    if let Some(plan) = &mut plan {
        let files = files::files_seen(&eval, files_validated);
        plan.errored = eval.run.has_errors();
        match mode {
            _ if plan.errored => {}
            PlanMode::Normal => {
                plan.fingerprints = crate::fingerprints::take(&eval, &files, &options.fingerprints, plan.is_complete());
            }
            PlanMode::Destroy if plan.is_complete() => plan.fingerprints.afterwards = Some(String::new()),
            _ => {}
        }
        if options.with_recipes && !plan.errored {
            plan.recipes = causes::recipes(&eval, plan);
        }
        plan.files = files::files_read(&eval, plan, files);
    }
    diagnostics.extend(eval.run.take_diagnostics());
    (plan, diagnostics.finish())
}

/// Fails only if the walk cannot start.
fn plan_in_mode(eval: &Evaluation<'_>, state: &State, options: &PlanOptions) -> Outcome<Plan> {
    let (objects, moved) = (&Objects::new(eval), &MovedState::new(eval, state)?);
    let selection = eval.run.check(Selection::new(eval.program, moved, options))?;
    moved.check_selection(eval, &selection)?;
    let stored = moved.state.resources.iter().filter(|(_, resource)| !resource.instances.is_empty());
    eval.wider_dependencies.replace(eval.program.dependencies_with_departed(stored.map(|(addr, _)| addr.config())));
    let planner = Planner::new(eval, objects, options, selection, moved);
    Ok(match options.mode {
        PlanMode::Normal => normal::plan(&planner),
        PlanMode::Destroy => destroy::plan(&planner),
        PlanMode::RefreshOnly => refresh::plan(&planner),
    })
}

/// The value of `plantimestamp`.
fn timestamp() -> String {
    jiff::Timestamp::now().strftime("%Y-%m-%dT%H:%M:%SZ").to_string()
}
