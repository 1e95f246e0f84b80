//! A plan with every field and variant that a file can hold. It makes no sense as a plan.

use std::sync::Arc;

use orogen_addr::{DeposedKey, Dialect, InstanceKey, Mode, ProviderConfig, ProviderSource, ResourceInstance};
use orogen_config::{SavedModule, Snapshot};
use orogen_expr::{FileAspect, FileQuery};
use orogen_provider::{Attribute, Block, IdentitySchema, NestedAttributes, Nesting, Schema};
use orogen_state::{
    CheckKind, CheckObject, CheckResults, CheckStatus, Intent, IntentId, Operation, OutputState, Pending, Stamp, State,
};
use orogen_value::{Bound, Kind, Marks, Number, PathStep, Type, Unknown, Value};

use crate::*;

fn addr() -> ResourceInstance {
    r#"module.m[1].a_b.c["k"]"#.parse().unwrap()
}

fn source() -> ProviderSource {
    ProviderSource::parse("example.com/acme/a", Dialect::OpenTofu).unwrap()
}

fn provider() -> ProviderConfig {
    ProviderConfig { module: addr().module().path(), source: source(), alias: Some("west".into()) }
}

fn place() -> Place {
    Place { file: "main.tf".into(), line: 7 }
}

const GROUP: Group = Group { frame: 1, node: 2 };

fn value() -> Value {
    let bound = |value, inclusive| Some(Bound { value: Number::from(value), inclusive });
    let number = Unknown { min: bound(1_i64, true), max: bound(9, false), ..Unknown::not_null(Type::Number) };
    let text = Unknown { prefix: "id-".into(), ..Unknown::new(Type::String) };
    let list = Unknown { min_len: 1, max_len: Some(2), ..Unknown::new(Type::list(Type::Bool)) };
    let mut items = Vec::from([number, text, list].map(|unknown| Value::from(Kind::Unknown(Arc::new(unknown)))));
    items.extend([Marks::SENSITIVE, Marks::CONCEALED].map(|marks| Value::string("s").marked(marks)));
    items.extend([
        Value::null(Type::object([("a".into(), Type::tuple([Type::set(Type::Dynamic)]))])),
        Value::unknown(Type::Bool),
        Value::int(-1),
        Value::number(Number::literal(2)),
        Value::number("0.5".parse().unwrap()),
        Value::list(Type::String, Vec::new()),
        Value::list(Type::Bool, vec![Value::bool(true)]),
        Value::set(Type::Bool, vec![Value::bool(false)]),
        Value::map(Type::Bool, [("k".into(), Value::bool(true))]),
    ]);
    Value::object([("all".into(), Value::tuple(items))])
}

pub fn origin() -> Origin {
    let module = SavedModule {
        requirement_values: Default::default(),
        path: addr().module().path(),
        dir: "m".into(),
        source: "acme/m/a".into(),
        version_constraint: Some("~> 1.0".into()),
        version: "1.2.3-beta".parse().ok(),
    };
    let directories = [("m".into(), vec![("m/main.tf".into(), "locals {}".into())])].into();
    Origin {
        config: Snapshot { dialect: Dialect::Terraform, directories, modules: vec![module] },
        backend: BackendSettings { kind: "local".into(), config: Value::object([]) },
        workspace: "staging".into(),
        state: Stamp { lineage: Some("lineage".into()), serial: 3, replayed: 4 },
        providers: [(source(), "4.5.6".parse().unwrap())].into(),
        defaulted: vec!["v".into()],
        is_new_file: true,
        ..Origin::default()
    }
}

pub fn plan() -> Plan {
    let kinds = [
        LinkKind::Value,
        LinkKind::Input { origin: "-var".into() },
        LinkKind::Volatile,
        LinkKind::Change(addr()),
        LinkKind::Refreshed(addr()),
    ];
    let output = OutputChange {
        name: "o".into(),
        action: Action::Update,
        before: Value::int(1),
        after: Value::int(2),
        before_sensitive: true,
        after_sensitive: false,
        place: None,
        from: Vec::new(),
    };
    let deferred =
        [DeferredAddr::Instance(addr()), DeferredAddr::Block(addr().module().clone(), BlockName::Call("n".into()))];
    Plan {
        mode: PlanMode::RefreshOnly,
        changes: changes(),
        drift: vec![change()],
        discarded: vec!["data.a_b.d".parse().unwrap()],
        outputs: vec![output],
        invocations: invocations(),
        deferred: deferred.map(|addr| Deferred { addr, reason: "unknown".into(), place: Some(place()) }).into(),
        checks: checks(),
        relevant_attributes: vec![RelevantAttribute { addr: addr(), path: vec![PathStep::Attr("id".into())] }],
        links: kinds
            .map(|kind| Link {
                subject: "var.v".into(),
                place: Some(place()),
                kind,
                from: vec![0],
                edit: None,
                name: String::new(),
                rank: 0,
            })
            .into(),
        hints: vec![Hint::Rename { from: addr(), to: "a_b.e".parse().unwrap() }],
        steps: steps(),
        addresses: Some(addresses()),
        prior_state: state(),
        variables: [("v".into(), Value::int(5))].into(),
        ephemeral_variables: vec!["token".into()],
        schemas: schemas(),
        timestamp: "2026-01-02T03:04:05Z".into(),
        targeted: true,
        unrefreshed: 6,
        records_change: false,
        files: files(),
        pending: pending(),
        errored: true,
        workspace: "staging".into(),
        ..Plan::default()
    }
}

fn change() -> Change {
    let importing = Importing {
        id: Some("shown".into()),
        concealed_id: Some("real".into()),
        identity: Some(Value::int(1)),
        generated_config: Some(Value::int(2)),
        generated_text: Some("text".into()),
    };
    let causes = vec![
        Cause::NotInState,
        Cause::Vanished,
        Cause::Argument { name: "a".into(), place: Some(place()), forces_replacement: true, from: vec![1] },
        Cause::Drift { name: "b".into(), place: None, forces_replacement: false },
        Cause::Provider { names: vec!["c".into()] },
        Cause::Sensitivity,
        Cause::Tainted,
        Cause::Flag("-replace".into()),
        Cause::TriggeredBy { addr: addr(), place: place() },
        Cause::NotConfigured { place: None, from: vec![2] },
        Cause::Deposed,
        Cause::ForcedOrder { by: "a_b.e".into(), place: None },
        Cause::WaitsFor { addr: addr() },
        Cause::Check,
    ];
    Change {
        addr: addr(),
        moved_from: "a_b.old".parse().ok(),
        deposed: Some(DeposedKey(0xabcd)),
        provider: provider(),
        provider_key: InstanceKey::Str("eu".into()),
        action: Action::Update,
        reason: None,
        before: Value::null(Type::Dynamic),
        after: value(),
        planned_identity: Some(Value::int(4)),
        replace_paths: vec![vec![PathStep::Attr("a".into()), PathStep::Key("k".into()), PathStep::Index(1)]],
        private: vec![0, 200],
        importing: Some(Box::new(importing)),
        causes,
    }
}

fn changes() -> Vec<Change> {
    use Action::*;
    use Reason::*;
    let actions = [NoOp, Create, Read, Update, DeleteThenCreate, CreateThenDelete, Delete, Forget, ForgetThenCreate];
    let reasons = [
        ReplaceBecauseTainted,
        ReplaceByRequest,
        ReplaceByTriggers,
        ReplaceBecauseCannotUpdate,
        DeleteBecauseNoResourceConfig,
        DeleteBecauseWrongRepetition,
        DeleteBecauseCountIndex,
        DeleteBecauseEachKey,
        DeleteBecauseEnabledFalse,
        DeleteBecauseNoModule,
        DeleteBecauseNoMoveTarget,
        ReadBecauseConfigUnknown,
        ReadBecauseDependencyPending,
        ReadBecauseCheckNested,
        ForgetBecauseDestroyDisabled,
        ForgetBecauseDestroyDisabledInState,
    ];
    let pairs = reasons.into_iter().zip(actions.into_iter().cycle());
    pairs.map(|(reason, action)| Change { action, reason: Some(reason), ..change() }).collect()
}

fn invocations() -> Vec<Invocation> {
    use TriggerEvent::*;
    let invocation = |event| Invocation {
        addr: "action.a_t.n[0]".into(),
        type_name: "a_t".into(),
        name: "n".into(),
        key: InstanceKey::Int(0),
        group: GROUP,
        provider: provider(),
        config: Value::int(3),
        trigger: Some(Trigger {
            resource: addr(),
            event,
            block_index: 1,
            list_index: 2,
            on_failure: orogen_config::ActionFailure::Halt,
        }),
        basis: crate::Basis::Block,
    };
    [BeforeCreate, AfterCreate, BeforeUpdate, AfterUpdate].map(invocation).into()
}

fn steps() -> Steps {
    use Step::*;
    Steps {
        frames: vec![Frame { module: 1, parent: Some(0), key: InstanceKey::Int(1) }],
        expansions: vec![Expansion { group: GROUP, keys: Some(vec![InstanceKey::None]) }],
        steps: vec![Evaluate(GROUP), Put(0, GROUP), Delete(1), Forget(2), Discard(3), Check(4, GROUP), Invoke(5), Join],
        edges: vec![(0, 1)],
    }
}

fn addresses() -> Addresses {
    let names = [
        BlockName::Variable("v".into()),
        BlockName::Local("l".into()),
        BlockName::Output("o".into()),
        BlockName::Resource(addr().resource.resource),
        BlockName::Provider { name: "a".into(), alias: Some("west".into()) },
        BlockName::Check("c".into()),
        BlockName::Import("a_b.c".into()),
        BlockName::Action { type_name: "a_t".into(), name: "n".into() },
        BlockName::Call("m".into()),
        BlockName::CallOutput { call: "m".into(), output: "o".into() },
        BlockName::CallContents("m".into()),
    ];
    Addresses { modules: vec![Default::default(), addr().module().path()], blocks: names.map(|name| (1, name)).into() }
}

fn state() -> State {
    let resources = r#"[{"mode": "managed", "type": "a_b", "name": "c", "provider": "provider[\"example.com/acme/a\"]",
        "instances": [{"schema_version": 1, "attributes": {"id":"x"}, "dependencies": ["a_b.e"]}]}]"#;
    let output = OutputState { value: Value::int(1), sensitive: true, deprecated: Some("old".into()) };
    State {
        resources: orogen_state::resources_from_json(resources.into()).unwrap(),
        outputs: [("o".into(), output)].into(),
        checks: vec![CheckResults { objects: Vec::new(), ..checks().remove(0) }],
    }
}

fn checks() -> Vec<CheckResults> {
    let results = |(kind, status)| {
        let object = CheckObject { addr: "a_b.c[0]".into(), status, failures: vec!["no".into()] };
        CheckResults { kind, config_addr: "a_b.c".into(), status, objects: vec![object] }
    };
    let kinds = [CheckKind::Resource, CheckKind::Output, CheckKind::Check, CheckKind::Variable];
    let statuses = [CheckStatus::Pass, CheckStatus::Fail, CheckStatus::Error, CheckStatus::Unknown];
    kinds.into_iter().zip(statuses).map(results).collect()
}

fn schemas() -> SchemaSet {
    let attributes = [("inner".into(), Attribute::optional(Type::Number))].into();
    let nested = Some(NestedAttributes { attributes, nesting: Nesting::Single });
    let mut block = Block::of([("a", Attribute { nested, sensitive: true, ..Attribute::optional(Type::String) })]);
    for (name, nesting) in [("g", Nesting::Group), ("l", Nesting::List), ("s", Nesting::Set), ("m", Nesting::Map)] {
        block = block.with_block(name, nesting, Block::default());
    }
    let identity = Some(IdentitySchema { version: 2, block: Block::default() });
    let (schema, empty) = (Arc::new(Schema { version: 1, block, identity }), Arc::new(Schema::default()));
    let resources =
        [Mode::Ephemeral, Mode::Data, Mode::Managed].map(|mode| ((source(), mode, "a_b".into()), empty.clone()));
    SchemaSet {
        providers: [(source(), schema)].into(),
        resources: resources.into(),
        provisioners: [("local-exec".into(), empty.clone())].into(),
        actions: [((source(), "a_t".into()), empty)].into(),
    }
}

fn files() -> FilesRead {
    let read = |(aspect, expected)| {
        let query = FileQuery { aspect, path: "files".into(), pattern: "*".into() };
        FileRead { query, expected, node: Some(2), is_secret: true }
    };
    let reads = [
        (FileAspect::Content, Expected::Present),
        (FileAspect::Existence, Expected::Absent),
        (FileAspect::Listing, Expected::Fingerprint("00ff".into())),
    ];
    FilesRead {
        reads: reads.map(read).into(),
        working_dir: Some("/w".into()),
        home_dir: Some("/h".into()),
        own_file: None,
    }
}

fn pending() -> Vec<Pending> {
    let entry = |operation| {
        let known = vec![("id".into(), "\"x\"".into())];
        let intent = Intent { addr: addr(), deposed: Some(DeposedKey(1)), operation, provider: source(), known };
        Pending { id: IntentId(8), intent, began: "2026-01-02T03:04:05Z".parse().unwrap(), journal: Some("j".into()) }
    };
    [Operation::Create, Operation::Update, Operation::Delete].map(entry).into()
}
