//! The provider that serves one mocked or overridden instance.

mod fill;

use std::sync::Arc;

use orogen_addr::{Dialect, Mode};
use orogen_config::Stage;
use orogen_provider::rules::{null_write_only, proposed_new};
use orogen_provider::{
    Answer, Applied, ApplyRequest, DataRequest, ImportKey, Imported, Lease, MoveRequest, Opened, PlanRequest, Planned,
    Provider, ReadRequest, RemoteObject, Schema, UpgradeRequest,
};
use orogen_syntax::{Diagnostic, Diagnostics};
use orogen_value::{Value, format_path};

use crate::stand_ins::Supplied;
use fill::{Filler, Pass};

/// The private data of an object that a mock made. Both plugin SDKs can read it, should a later run be real.
const MADE_BY_MOCK: &[u8] = br#"{"orogen_mock":"e30="}"#;

pub struct MockProvider {
    /// Not configured: it only validates and converts.
    pub real: Arc<dyn Provider>,
    pub schema: Arc<Schema>,
    pub supplied: Supplied,
    pub dialect: Dialect,
    /// Makes the invented strings of this instance the same in a plan and its apply.
    pub seed: u64,
}

impl MockProvider {
    fn fill(&self, object: &Value, pass: Pass) -> Result<Value, Diagnostic> {
        let filler = Filler { pass, seed: self.seed, path: Vec::new() };
        filler.fill(&self.schema.block, object, &self.supplied.values.unmarked_deep()).map_err(|error| {
            let name = format_path(&error.path);
            let (name, header) = (name.trim_start_matches('.'), &self.supplied.header);
            let detail = format!("The value that {header} gives for {name} cannot be used: {}.", error.message);
            Diagnostic::error("Invalid mock value", detail)
        })
    }

    /// OpenTofu refuses a value that it cannot use, and puts the others over what an object had. Terraform does neither.
    fn starting_point(&self, prior: &Value, config: &Value) -> Result<Value, Diagnostic> {
        let config = match (self.dialect, self.supplied.during) {
            (Dialect::OpenTofu, None | Some(Stage::Plan)) => self.fill(config, Pass::Impose)?,
            _ => config.clone(),
        };
        Ok(null_write_only(&self.schema.block, &proposed_new(&self.schema.block, prior, &config)))
    }

    fn read(&self, config: &Value) -> Result<Value, Diagnostic> {
        self.fill(&self.starting_point(&self.schema.block.null_value(), config)?, Pass::Invent)
    }

    fn plan(&self, request: &PlanRequest) -> Result<Value, Diagnostic> {
        if request.config.is_null() {
            return Ok(request.proposed.clone());
        }
        let pass = match (self.supplied.during, self.dialect) {
            (Some(Stage::Plan), _) | (None, Dialect::OpenTofu) => Pass::Invent,
            _ => Pass::Postpone,
        };
        self.fill(&self.starting_point(request.prior, request.config)?, pass)
    }
}

fn object(state: Value, private: &[u8]) -> RemoteObject {
    RemoteObject { state, private: private.to_vec(), identity: None }
}

impl Provider for MockProvider {
    fn configure(&self, _: &Value) -> Diagnostics {
        Diagnostics::new()
    }

    fn validate_resource_config(&self, mode: Mode, type_name: &str, config: &Value) -> Diagnostics {
        self.real.validate_resource_config(mode, type_name, config)
    }

    /// A test's state is as new as the schema.
    fn upgrade_state(&self, request: &UpgradeRequest) -> Answer<Value> {
        request.state.decode(self.schema.block.implied_type()).into()
    }

    fn move_state(&self, request: &MoveRequest) -> Answer<RemoteObject> {
        self.real.move_state(request)
    }

    fn read_resource(&self, request: &ReadRequest) -> Answer<RemoteObject> {
        Answer::ok(object(request.state.clone(), request.private))
    }

    fn plan_change(&self, request: &PlanRequest) -> Answer<Planned> {
        let private = if request.prior.is_null() { MADE_BY_MOCK } else { request.private };
        Answer::from(self.plan(request)).map(|state| Planned {
            object: object(state, private),
            requires_replace: Vec::new(),
            legacy_type_system: false,
        })
    }

    fn apply_change(&self, request: &ApplyRequest) -> Answer<Applied> {
        let mut answer = Answer::from(self.fill(request.planned, Pass::Resolve));
        if request.planned.is_null() && request.private != MADE_BY_MOCK && !self.real.is_in_process() {
            let detail = "The real provider made this object in an earlier run, and a mock has now taken it over, so \
                          it is not really destroyed. Remove it by hand, and give the mocked run a state_key of its own.";
            answer.diagnostics.push(Diagnostic::warning("A real object is left behind", detail));
        }
        answer.map(|state| Applied::new(object(state, request.private)))
    }

    fn import(&self, type_name: &str, _: ImportKey) -> Answer<Vec<Imported>> {
        let found = Answer::from(self.read(&self.schema.block.empty_value()));
        found.map(|state| vec![Imported { type_name: type_name.into(), object: object(state, MADE_BY_MOCK) }])
    }

    fn read_data_source(&self, request: &DataRequest) -> Answer<Value> {
        self.read(request.config).into()
    }

    fn open_ephemeral(&self, _: &str, config: &Value) -> Answer<Opened> {
        Answer::from(self.read(config)).map(|result| Opened { result, lease: Lease::default() })
    }

    fn close_ephemeral(&self, _: &str, _: &[u8]) -> Diagnostics {
        Diagnostics::new()
    }
}
