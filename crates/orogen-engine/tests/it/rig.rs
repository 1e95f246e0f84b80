//! A configuration, a pretend cloud and a state, with plan and apply between them.

use std::sync::Arc;

use orogen_addr::Dialect;
use orogen_config::{Config, MemoryFiles};
use orogen_engine::{Durations, Engine, Host, Inputs, Parallelism, PlanOptions};
use orogen_fake::World;
use orogen_host::{Cancel, Env};
use orogen_plan::{Event, Observer, Plan};
use orogen_state::{Intent, MemoryLedger, State};
use orogen_syntax::Diagnostics;

pub const PARALLELISM: usize = 4;

pub type Files = Vec<(String, String)>;

pub fn main_tf(text: &str) -> Files {
    vec![("main.tf".into(), text.into())]
}

#[derive(Default)]
pub struct Rig {
    pub world: World,
    pub state: State,
    pub options: PlanOptions,
    pub cancel: Cancel,
    pub dialect: Dialect,
    /// [`PARALLELISM`] in all if there is none.
    pub parallelism: Option<Parallelism>,
    pub durations: Durations,
}

/// What one apply did.
pub struct Applied {
    pub plan: Plan,
    pub diagnostics: Diagnostics,
    pub trace: Trace,
    pub pending: Vec<Intent>,
}

/// Each operation's start and end, such as `(false, "create fake_object.a")`; `true` marks an end.
#[derive(Default)]
pub struct Trace(pub Vec<(bool, String)>);

impl Observer for Trace {
    fn event(&mut self, event: Event<'_>) {
        let (ended, operation, addr) = match event {
            Event::ApplyStart { addr, operation, .. } => (false, operation, addr),
            Event::ApplyComplete { addr, operation, .. } => (true, operation, addr),
            _ => return,
        };
        self.0.push((ended, format!("{} {addr}", format!("{operation:?}").to_lowercase())));
    }
}

impl Trace {
    pub fn completed(&self) -> Vec<&str> {
        self.0.iter().filter(|(ended, _)| *ended).map(|(_, name)| name.as_str()).collect()
    }

    /// False only if both ran, and `second` began before `first` had ended.
    pub fn allows(&self, first: &str, second: &str) -> bool {
        let at = |ended, name| self.0.iter().position(|entry| entry.0 == ended && entry.1 == name);
        at(true, first).zip(at(false, second)).is_none_or(|(end, start)| end < start)
    }
}

impl Rig {
    pub fn with_engine<T>(
        &self,
        files: &Files,
        run: impl FnOnce(&Engine) -> Result<T, Diagnostics>,
    ) -> Result<T, Diagnostics> {
        let env = Env::from_process().unwrap();
        let (config, diagnostics) = Config::from_files(&MemoryFiles::from_iter(files.clone()), self.dialect, &env);
        diagnostics.into_result(())?;
        let durations = self.durations.clone();
        let host = Host {
            upstream: None,
            providers: Arc::new(self.world.clone()),
            provisioners: Default::default(),
            files: orogen_host::Files::new(&env),
            workspace: "default".into(),
            parallelism: self
                .parallelism
                .clone()
                .unwrap_or(Parallelism { total: Some(PARALLELISM), ..Default::default() }),
            durations: Arc::new(move || durations.clone()),
            timings: None,
            cancel: self.cancel.clone(),
            show_sensitive: false,
        };
        let (engine, diagnostics) = Engine::compile(Arc::new(config), host);
        run(&engine.ok_or(diagnostics)?)
    }

    pub fn try_plan(&self, files: &Files) -> Result<Plan, Diagnostics> {
        self.with_engine(files, |engine| {
            let (plan, diagnostics) = engine.plan(&self.state, &Inputs::new(), &self.options, &mut Trace::default());
            plan.filter(|plan| !plan.errored).ok_or(diagnostics)
        })
    }

    pub fn plan(&self, files: &Files) -> Plan {
        self.try_plan(files).unwrap_or_else(|errors| panic!("{errors}\n{files:#?}"))
    }

    /// Plans, and applies the plan as read back from its file by a new engine. The apply may fail.
    pub fn try_apply(&mut self, files: &Files) -> Applied {
        let (plan, _) =
            orogen_plan::file::decode(&orogen_plan::file::encode(&self.plan(files), &Default::default()).unwrap())
                .unwrap();
        let (mut ledger, mut trace) = (MemoryLedger::new(self.state.clone()), Trace::default());
        let diagnostics =
            self.with_engine(files, |engine| Ok(engine.apply(&plan, &Inputs::new(), &mut ledger, &mut trace))).unwrap();
        let pending = ledger.pending().cloned().collect();
        self.state = ledger.into_state();
        Applied { plan, diagnostics, trace, pending }
    }

    pub fn apply(&mut self, files: &Files) -> Applied {
        let applied = self.try_apply(files);
        assert!(!applied.diagnostics.has_errors() && applied.pending.is_empty(), "{}\n{files:#?}", applied.diagnostics);
        applied
    }

    /// The ids of the objects in the state, deposed ones too, sorted.
    pub fn stored_ids(&self) -> Vec<String> {
        let id = |json: &str| {
            orogen_value::json::decode_implied(json).unwrap().get("id").unwrap().as_str().unwrap().to_owned()
        };
        let objects = self.state.instances().flat_map(|(_, _, instance)| instance.objects());
        let mut ids: Vec<_> = objects.map(|(_, object)| id(&object.attributes)).collect();
        ids.sort();
        ids
    }

    pub fn real_ids(&self) -> Vec<String> {
        self.world.objects().into_keys().collect()
    }
}
