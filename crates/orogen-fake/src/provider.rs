//! The fake provider's calls: each is logged, then fails as scripted or goes ahead.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, SystemTime};

use orogen_addr::{Mode, ProviderSource};
use orogen_provider::members::{member, with_members};
use orogen_provider::{
    Answer, Applied, ApplyRequest, DataRequest, FunctionError, ImportKey, Imported, Lease, ListRequest, Listed,
    MoveRequest, Opened, PlanRequest, Planned, Provider, ProviderFactory, ReadRequest, RemoteObject, Schema, Schemas,
    UpgradeRequest, blame,
};
use orogen_syntax::{Diagnostic, Diagnostics};
use orogen_value::{Type, Value};

use crate::objects::{self, remote, text};
use crate::{Call, Fault, Operation, World, schemas};

/// One instance of the fake provider, standing for one process.
pub struct Fake {
    world: World,
    config: OnceLock<Value>,
    dead: AtomicBool,
    stopped: OnceLock<()>,
}

impl ProviderFactory for World {
    fn schemas(&self, _source: &ProviderSource) -> Result<Arc<dyn Schemas>, Diagnostics> {
        Ok(schemas())
    }

    fn open(&self, _source: &ProviderSource) -> Result<Arc<dyn Provider>, Diagnostics> {
        Ok(Arc::new(Fake::new(self.clone())))
    }
}

impl Fake {
    pub fn new(world: World) -> Self {
        Self { world, config: OnceLock::new(), dead: AtomicBool::new(false), stopped: OnceLock::new() }
    }

    /// Whether a fault has killed it. Every later call fails.
    pub fn is_dead(&self) -> bool {
        self.dead.load(Ordering::SeqCst)
    }

    fn die(&self) -> Diagnostic {
        self.dead.store(true, Ordering::SeqCst);
        Diagnostic::error("Plugin did not respond", "The fake provider has died.")
    }

    /// Logs a call, and gives the fault that is left for the call itself to act out.
    fn begin(&self, operation: Operation, subject: &Value) -> Result<Option<Fault>, Diagnostic> {
        if self.is_dead() {
            return Err(self.die());
        }
        let config = self.config.get();
        if config.is_none() && !matches!(operation, Operation::Validate | Operation::Move | Operation::Stop) {
            return Err(Diagnostic::error(
                "Provider not configured",
                format!("It was asked to {operation} too early."),
            ));
        }
        let name = text(subject, "name");
        let provider = config.map_or("", |config| text(config, "name")).to_owned();
        let call = Call { operation, name: name.to_owned(), provider, subject: subject.clone() };
        match self.world.record(call).or_else(|| Fault::scripted(text(subject, "fault"), operation)) {
            Some(Fault::Error) => Err(blame(scripted_failure(operation, name), "value")),
            Some(Fault::Die) => Err(self.die()),
            Some(Fault::Hang) => {
                self.stopped.wait();
                Err(Diagnostic::error("Call cancelled", format!("The provider was stopped in {operation} {name}.")))
            }
            fault => Ok(fault),
        }
    }

    fn check(&self, operation: Operation, subject: &Value) -> Diagnostics {
        Answer::from(self.begin(operation, subject)).diagnostics
    }

    fn try_apply(&self, request: &ApplyRequest) -> Result<Answer<Applied>, Diagnostic> {
        let (operation, subject) = match (request.prior.is_null(), request.planned.is_null()) {
            (_, true) => (Operation::Delete, request.prior),
            (true, _) => (Operation::Create, request.config),
            _ => (Operation::Update, request.config),
        };
        let fault = self.begin(operation, subject)?;
        let state = objects::apply(&self.world, request, &distorted(fault, request.planned))?;
        let legacy_type_system = fault == Some(Fault::Legacy);
        let mut answer = Answer::ok(Applied { object: remote(state), legacy_type_system, lost: false });
        match fault {
            Some(Fault::DieAfter) => return Err(self.die()),
            Some(Fault::Partial) => answer.diagnostics.push(scripted_failure(operation, text(subject, "name"))),
            _ => {}
        }
        Ok(answer)
    }
}

fn scripted_failure(operation: Operation, name: &str) -> Diagnostic {
    Diagnostic::error("Scripted failure", format!("The fake provider was told to fail in {operation} {name}."))
}

fn distorted(fault: Option<Fault>, object: &Value) -> Value {
    match fault {
        Some(Fault::Inconsistent | Fault::Legacy) => with_members(object, &[("value", Value::string("inconsistent"))]),
        Some(Fault::Unknown) => with_members(object, &[("revision", Value::unknown(Type::Number))]),
        _ => object.clone(),
    }
}

fn managed(type_name: &str) -> Result<Arc<Schema>, Diagnostic> {
    let unknown = || Diagnostic::error("Unknown resource type", format!("The fake provider has no {type_name}."));
    schemas().resource(Mode::Managed, type_name).ok_or_else(unknown)
}

/// A token's lease. Its private data is `NAME FAULT RENEW_MS` on three lines.
fn lease(token: &Value) -> Lease {
    let interval = member(token, "renew_ms").as_i64().unwrap_or(0).unsigned_abs();
    Lease {
        private: format!("{}\n{}\n{interval}", text(token, "name"), text(token, "fault")).into(),
        renew_at: (interval > 0).then(|| SystemTime::now() + Duration::from_millis(interval)),
    }
}

fn leased_token(private: &[u8]) -> Value {
    let private = String::from_utf8_lossy(private);
    let mut lines = private.lines();
    let mut next = || lines.next().unwrap_or_default();
    Value::object([
        ("name".into(), Value::string(next())),
        ("fault".into(), Value::string(next())),
        ("renew_ms".into(), Value::int(next().parse().unwrap_or(0))),
    ])
}

/// Lets a call's body use `?`.
fn answer<T>(body: impl FnOnce() -> Result<T, Diagnostic>) -> Answer<T> {
    body().into()
}

impl Provider for Fake {
    fn configure(&self, config: &Value) -> Diagnostics {
        match self.config.set(config.clone()) {
            Ok(()) => self.check(Operation::Configure, config),
            Err(_) => {
                Diagnostic::error("Provider configured twice", "Each configuration needs its own instance.").into()
            }
        }
    }

    fn validate_resource_config(&self, _mode: Mode, _type_name: &str, config: &Value) -> Diagnostics {
        self.check(Operation::Validate, config)
    }

    fn upgrade_state(&self, request: &UpgradeRequest) -> Answer<Value> {
        answer(|| objects::upgrade(&managed(request.type_name)?.block, request.version, request.state))
    }

    fn upgrade_identity(&self, request: &UpgradeRequest) -> Answer<Value> {
        request.state.decode(&Type::object([("id".into(), Type::String)])).into()
    }

    fn move_state(&self, request: &MoveRequest) -> Answer<RemoteObject> {
        answer(|| {
            let source = managed(request.source_type)?;
            let object = objects::upgrade(&source.block, request.source_version, request.source_state)?;
            self.begin(Operation::Move, &object)?;
            Ok(remote(objects::fit(&managed(request.target_type)?.block, &object)))
        })
    }

    fn read_resource(&self, request: &ReadRequest) -> Answer<RemoteObject> {
        answer(|| {
            let fault = self.begin(Operation::Read, request.state)?;
            let block = &managed(request.type_name)?.block;
            let found = self.world.object(text(request.state, "id"));
            Ok(remote(
                found.map_or_else(|| block.null_value(), |object| objects::fit(block, &distorted(fault, &object))),
            ))
        })
    }

    fn plan_change(&self, request: &PlanRequest) -> Answer<Planned> {
        answer(|| {
            let subject = if request.config.is_null() { request.prior } else { request.config };
            let fault = self.begin(Operation::Plan, subject)?;
            let mut planned = objects::plan(&managed(request.type_name)?.block, request);
            planned.object.state = distorted(fault, &planned.object.state);
            planned.legacy_type_system = fault == Some(Fault::Legacy);
            Ok(planned)
        })
    }

    fn apply_change(&self, request: &ApplyRequest) -> Answer<Applied> {
        if self.is_dead() {
            return Answer::failed(self.die());
        }
        match self.try_apply(request) {
            Ok(answer) => answer,
            Err(error) if self.is_dead() => Applied::lost(request, error),
            Err(error) => {
                Answer { value: Some(Applied::new(remote(request.prior.clone()))), diagnostics: error.into() }
            }
        }
    }

    fn import(&self, type_name: &str, key: ImportKey) -> Answer<Vec<Imported>> {
        let id = match key {
            ImportKey::Id(id) => Value::string(id),
            ImportKey::Identity(identity) => member(identity, "id").clone(),
        };
        answer(|| {
            let stub = with_members(&managed(type_name)?.block.empty_value(), &[("id", id.clone()), ("name", id)]);
            self.begin(Operation::Import, &stub)?;
            Ok(vec![Imported { type_name: type_name.into(), object: remote(stub) }])
        })
    }

    fn read_data_source(&self, DataRequest { config, .. }: &DataRequest) -> Answer<Value> {
        answer(|| {
            self.begin(Operation::ReadData, config)?;
            let ids = Value::list(Type::String, self.world.objects().into_keys().map(Value::string).collect());
            Ok(with_members(config, &[("result", member(config, "value").clone()), ("ids", ids)]))
        })
    }

    fn list(&self, request: &ListRequest) -> Answer<Vec<Listed>> {
        answer(|| {
            self.begin(Operation::List, request.config)?;
            let block = &managed(request.type_name)?.block;
            let objects = self.world.objects().into_values();
            let matching = objects.filter(|object| text(object, "name").starts_with(text(request.config, "prefix")));
            Ok(matching.map(|object| objects::listed(block, &object, request.include_resource)).collect())
        })
    }

    fn open_ephemeral(&self, _type_name: &str, config: &Value) -> Answer<Opened> {
        answer(|| {
            self.begin(Operation::Open, config)?;
            let token = Value::string(format!("token-{}", text(config, "value")));
            Ok(Opened { result: with_members(config, &[("token", token)]), lease: lease(config) })
        })
    }

    fn renew_ephemeral(&self, _type_name: &str, private: &[u8]) -> Answer<Lease> {
        let token = leased_token(private);
        self.begin(Operation::Renew, &token).map(|_| lease(&token)).into()
    }

    fn close_ephemeral(&self, _type_name: &str, private: &[u8]) -> Diagnostics {
        self.check(Operation::Close, &leased_token(private))
    }

    fn call_function(&self, _name: &str, arguments: &[Value]) -> Result<Value, FunctionError> {
        match arguments.first().and_then(Value::as_str) {
            None | Some("") => Err(FunctionError { message: "the text is empty".into(), argument: Some(0) }),
            Some(text) => Ok(Value::string(text.to_uppercase())),
        }
    }

    fn validate_action(&self, _type_name: &str, config: &Value) -> Diagnostics {
        self.check(Operation::Validate, config)
    }

    fn plan_action(&self, _type_name: &str, config: &Value) -> Diagnostics {
        self.check(Operation::Plan, config)
    }

    fn invoke_action(&self, _type_name: &str, config: &Value, progress: &(dyn Fn(&str) + Sync)) -> Diagnostics {
        progress(text(config, "value"));
        self.check(Operation::Invoke, config)
    }

    fn stop(&self) {
        self.check(Operation::Stop, &Value::null(Type::Dynamic));
        self.stopped.get_or_init(|| ());
    }
}
