//! Where a module's tests reach into the engine: stand-ins for providers and modules, and a view of the results.

use std::sync::Arc;

use orogen_addr::{ModuleInstance, ProviderConfig, ResourceInstance};
use orogen_config::TypedBody;
use orogen_expr::Scope;
use orogen_plan::Plan;
use orogen_provider::{Block, Provider, Schema};
use orogen_state::{Ledger, State};
use orogen_syntax::Diagnostics;
use orogen_value::{Marks, Type, Value};

use crate::engine::Parts;
use crate::eval::{Evaluation, Frame, Phase};
use crate::inspect::Recorded;
use crate::program::{Kind, NodeId};
use crate::{Engine, Inputs, PlanOptions, apply, planning};

/// What a test puts in place of the real thing. `None` leaves it real.
pub trait Harness: Sync {
    /// The provider that serves one instance. `real` opens the true one, not configured.
    fn provider_for(
        &self,
        addr: &ResourceInstance,
        provider: &ProviderConfig,
        schema: &Arc<Schema>,
        real: &dyn Fn() -> Result<Arc<dyn Provider>, Diagnostics>,
    ) -> Result<Option<Arc<dyn Provider>>, Diagnostics>;

    /// Whether a provider configuration is a mock, whose actions do nothing.
    fn is_mocked(&self, provider: &ProviderConfig) -> bool;

    /// The arguments of a provider configuration. `scope` is that of the block which they replace.
    fn provider_arguments(
        &self,
        provider: &ProviderConfig,
        schema: &Block,
        scope: &dyn Scope,
    ) -> Option<Result<(TypedBody, Value), Diagnostics>>;

    /// An object with the outputs of a module instance, in which nothing is then evaluated.
    fn module_outputs(&self, module: &ModuleInstance) -> Option<Value>;
}

/// An engine whose walks consult a [`Harness`].
pub struct Harnessed<'e>(Parts<'e>);

impl Engine {
    pub fn with_harness<'e>(&'e self, harness: &'e dyn Harness) -> Harnessed<'e> {
        Harnessed(Parts { harness: Some(harness), ..self.inspector().parts() })
    }
}

impl Harnessed<'_> {
    /// As [`Engine::plan`].
    pub fn plan(&self, state: &State, inputs: &Inputs, options: &PlanOptions) -> (Option<Plan>, Diagnostics) {
        planning::plan(self.0, state, inputs, options, None)
    }

    /// As [`Engine::apply`].
    pub fn apply(&self, plan: &Plan, inputs: &Inputs, ledger: &mut dyn Ledger) -> Diagnostics {
        apply::apply(self.0, plan, inputs, ledger, None)
    }

    /// Lends `visit` the root module's scope and an object with its outputs: as planned, or else as `state` gives
    /// them. Whatever fails to evaluate is unknown, since the plan or apply has already reported it.
    pub fn with_results<T>(
        &self,
        state: &State,
        plan: Option<&Plan>,
        inputs: &Inputs,
        visit: impl FnOnce(&dyn Scope, Value) -> T,
    ) -> T {
        let mut eval = Evaluation::new(self.0, Phase::Inspect, inputs, None);
        eval.environment.pure = plan.is_some();
        eval.environment.plan_timestamp = plan.map(|plan| plan.timestamp.clone());
        Recorded { eval: &eval, state, plan }.evaluate_all();
        let root = eval.root();
        let outputs = eval.program.root_outputs().map(|(node, output)| (output.name.clone(), root.value(node)));
        visit(&eval.module_scope(&root).strict(), Value::object(outputs))
    }
}

impl Evaluation<'_> {
    /// Validation sees every module as it is written.
    pub fn overridden_outputs(&self, frame: &Frame) -> Option<Value> {
        let harness = self.run.engine.harness?;
        if self.phase == Phase::Validate { None } else { harness.module_outputs(&frame.addr) }
    }

    /// Stands in for the evaluation of a node in an overridden module, where only outputs have values.
    pub fn evaluate_overridden(&self, frame: &Frame, node: NodeId, outputs: &Value) {
        if let Kind::Output(output) = self.program.node(node).kind {
            let value = outputs.get(&output.name).cloned().unwrap_or_else(|| Value::null(Type::Dynamic));
            let declared = if output.sensitive { Marks::SENSITIVE } else { Marks::NONE };
            frame.set_value(node, value.marked(declared | outputs.marks()));
        }
    }
}
