//! A query: it runs the `list` blocks. What they depend on is planned as usual, with no refresh, for its values alone.

use std::cell::RefCell;

use orogen_addr::{Mode, ResourceInstance};
use orogen_config::Repetition;
use orogen_plan::{Listing, Observer};
use orogen_state::State;
use orogen_syntax::Diagnostics;

use super::normal::Normal;
use super::orphans::{Orphan, StoredInstance};
use super::selection::Selection;
use super::walk::{Started, Strategy, Work, walk};
use super::{MovedState, Planner, timestamp};
use crate::engine::Parts;
use crate::eval::{Evaluation, Frame, Instance, Phase, missing_variables, repetition_argument};
use crate::objects::Objects;
use crate::program::NodeId;
use crate::validate::validate;
use crate::walk::Outcome;
use crate::{Inputs, PlanOptions};

struct Query<'p, 'r> {
    planner: &'p Planner<'p, 'r>,
    normal: Normal<'p, 'r>,
    generate: bool,
    listings: RefCell<Vec<Listing>>,
}

/// The lists that came to their end, by address.
pub fn query(
    engine: Parts<'_>,
    state: &State,
    inputs: &Inputs,
    generate: bool,
    observer: &mut dyn Observer,
) -> (Vec<Listing>, Diagnostics) {
    let mut diagnostics =
        validate(engine, missing_variables(engine.program.config, inputs), true).run.take_diagnostics();
    if diagnostics.has_errors() {
        return (Vec::new(), diagnostics);
    }
    let mut eval = Evaluation::new(engine, Phase::Plan, inputs, Some(observer));
    eval.environment.plan_timestamp = Some(timestamp());
    let mut listings = run_lists(&eval, state, generate).unwrap_or_default();
    listings.sort_by(|a, b| a.addr.cmp(&b.addr));
    diagnostics.extend(eval.run.take_diagnostics());
    (listings, diagnostics.finish())
}

/// Fails only if the walk cannot start.
fn run_lists(eval: &Evaluation<'_>, state: &State, generate: bool) -> Outcome<Vec<Listing>> {
    let (objects, moved) = (&Objects::new(eval), &MovedState::new(eval, state)?);
    let lists = eval.program.ids().filter(|&id| eval.program.node(id).is_resource(Mode::List));
    let options = &PlanOptions { skip_refresh: true, ..PlanOptions::default() };
    let planner = &Planner::new(eval, objects, options, Selection::of_nodes(eval.program, lists), moved);
    let query = Query { planner, normal: Normal::new(planner), generate, listings: RefCell::default() };
    let _ = walk(planner, &query);
    objects.close_ephemeral();
    Ok(query.listings.take())
}

impl<'r> Strategy<'r> for Query<'_, 'r> {
    fn start(&self, node: NodeId, evaluate: impl Fn() -> Started<'r>) -> Started<'r> {
        self.normal.start(node, evaluate)
    }

    fn unknown_instances(&self, _frame: &Frame, _node: NodeId, repetition: &Repetition) -> Outcome {
        let Some((argument, expr)) = repetition_argument(repetition) else { return Ok(()) };
        let detail = format!("The value of {argument} is known only after an apply, and a query applies nothing.");
        Err(self.planner.eval.run.fail_at(expr.span(), &format!("Invalid {argument} argument"), detail))
    }

    fn includes(&self, _addr: &ResourceInstance) -> bool {
        true
    }

    /// No list can refer to an object that is no longer declared.
    fn stored(&self, _stored: &StoredInstance<'_>, _work: &mut Vec<Work<'r>>) {}

    async fn managed(&self, instance: &Instance<'r>) -> Outcome {
        self.normal.managed(instance).await
    }

    async fn data(&self, instance: &Instance<'r>, waits_for: Option<ResourceInstance>) -> Outcome {
        if instance.addr.mode() != Mode::List {
            return self.normal.data(instance, waits_for).await;
        }
        let listing = self.planner.objects.list(instance, self.generate).await?;
        self.listings.borrow_mut().push(listing);
        Ok(())
    }

    async fn orphan(&self, _orphan: &Orphan) -> Outcome {
        Ok(())
    }
}
