//! What evaluates a configuration without planning it: import, the console and the graph.

use std::sync::Arc;

use orogen_addr::{Mode, ModuleInstance, ResourceInstance};
use orogen_config::Config;
use orogen_engine::{BlockGraph, ImportRequest, Inspector, PlanOptions};
use orogen_expr::Scope;
use orogen_plan::{Observer, PlanMode, Silent};
use orogen_state::Ledger;
use orogen_state::encryption::Encryption;
use orogen_syntax::Diagnostics;

use super::held::Held;
use super::locked::{Locked, Planned, Purpose};
use crate::error::{Fallible, error};
use crate::providers::Subject;
use crate::root::Root;
use crate::stack::with_deep_stack;

impl Root {
    /// Records an existing object in the state, at an address that the configuration declares.
    pub fn import(&self, addr: ResourceInstance, id: String, observer: &mut dyn Observer) -> Fallible<()> {
        if addr.mode() != Mode::Managed {
            let detail = format!("Only managed resources are imported, and {addr} is not one.");
            return Err(error("Invalid import address", detail));
        }
        let config = self.config_with_plugins()?;
        if config.resource(&addr.config()).is_none() {
            let (type_name, name) = (addr.type_name(), addr.name());
            let detail = format!("Declare it first, for example:\n\n  resource {type_name:?} {name:?} {{\n  }}");
            return Err(error(format!("resource address \"{addr}\" does not exist in the configuration"), detail));
        }
        let backend = self.backend_to_run()?;
        let (inputs, turn) = self.stored_inputs(config.root(), self.variables.complete(config.root())?)?;
        self.before("import", turn.as_ref())?;
        let result = self.lock_state_in(&backend, self.workspace(), "OperationTypeImport").and_then(|session| {
            self.import_into(Held::new(self, config, inputs, session), ImportRequest { addr, id }, observer)
        });
        self.after("import", turn.as_ref(), result)
    }

    fn import_into(&self, mut held: Held, request: ImportRequest, observer: &mut dyn Observer) -> Fallible<()> {
        let inspector = held.compile(Inspector::compile)?;
        let (state, diagnostics) =
            with_deep_stack(|| inspector.import(&held.state_for_engine(), &held.inputs, &request, observer));
        observer.end();
        let Some(state) = state else { return Err(diagnostics) };
        self.frontend.check(diagnostics)?;
        held.ledger_and_inputs().0.rebase(state)?;
        held.session.imported(&request.addr)?;
        held.save()?;
        held.unlock()
    }

    /// Lends `visit` the scope of `module`, with the values of the state or, if `planned`, those of a new plan.
    /// The lock is released first, since a console may stay open for hours.
    ///
    /// Unset variables are unknown, and so are the values that fail, whose errors are returned.
    pub fn with_scope<T>(
        &self,
        module: &ModuleInstance,
        planned: bool,
        visit: impl FnOnce(&dyn Scope) -> T,
    ) -> Fallible<(T, Diagnostics)> {
        let config = self.config_with_plugins()?;
        let (inputs, _) = self.stored_inputs(config.root(), self.variables.given(config.root())?)?;
        let purpose = Purpose::Plan(PlanMode::Normal).operation();
        let session = self.lock_state_in(&self.backend_to_run()?, self.workspace(), purpose)?;
        let held = Held::new(self, config, inputs, session);
        with_deep_stack(|| if planned { visit_plan(held, module, visit) } else { visit_state(held, module, visit) })
    }

    /// The blocks of the root's configuration, or else of `saved`, and which waits for which.
    pub fn graph(&self, saved: Option<Arc<Config>>) -> Fallible<BlockGraph> {
        let config = match saved {
            Some(config) => config,
            None => self.config_with_plugins()?,
        };
        let host = self.host(Subject::Configs(&[&config]), Encryption::default())?;
        Ok(self.compile(&config, host, Inspector::compile)?.graph())
    }
}

fn visit_state<T>(
    mut held: Held,
    module: &ModuleInstance,
    visit: impl FnOnce(&dyn Scope) -> T,
) -> Fallible<(T, Diagnostics)> {
    let inspector = held.compile(Inspector::compile)?;
    held.session.unlock()?;
    inspector.with_scope(&held.state_for_engine(), None, &held.inputs, module, visit)
}

fn visit_plan<T>(
    held: Held,
    module: &ModuleInstance,
    visit: impl FnOnce(&dyn Scope) -> T,
) -> Fallible<(T, Diagnostics)> {
    let mut locked = Locked::new(held)?;
    let Planned { plan, diagnostics, .. } = locked.plan(&PlanOptions::default(), &mut Silent)?;
    let Locked { engine, held, .. } = &mut locked;
    held.root.frontend.check(diagnostics)?;
    held.session.unlock()?;
    engine.inspector().with_scope(&held.state_for_engine(), Some(&plan), &held.inputs, module, visit)
}
