//! A saved plan, and everything that must be unchanged for it to be applied.

use std::collections::BTreeMap;
use std::path::Path;

use orogen_addr::{ProviderSource, Version};
use orogen_config::{Config, Snapshot};
use orogen_engine::{Engine, Inputs};
use orogen_plan::{Plan, file};
use orogen_state::Stamp;
use orogen_value::Str;
use serde::{Deserialize, Serialize};

use super::{Operation, OperationFlags, saved_variables};
use crate::backend::{Backend, Settings};
use crate::outcome::{Fallible, OrError, error};
use crate::workdir::Workdir;

pub struct SavedPlan {
    pub plan: Plan,
    setting: Setting,
}

/// What the plan was made from.
#[derive(Serialize, Deserialize)]
struct Setting {
    config: Snapshot,
    backend: Settings,
    workspace: String,
    state: Stamp,
    providers: BTreeMap<ProviderSource, Version>,
    /// The variables that took their defaults, sorted.
    #[serde(default)]
    defaulted: Vec<Str>,
    /// No file had its path yet.
    #[serde(default)]
    is_new_file: bool,
}

impl SavedPlan {
    pub fn write(operation: &Operation, plan: &Plan, path: &Path) -> Fallible<()> {
        let workdir = operation.workdir;
        let setting = Setting {
            config: operation.config.snapshot(),
            backend: workdir.backend_settings()?,
            workspace: workdir.workspace.clone(),
            state: operation.session.stamp(),
            providers: workdir.providers()?.versions(),
            defaulted: plan.variables.keys().filter(|name| !operation.inputs.contains_key(*name)).cloned().collect(),
            is_new_file: !path.exists(),
        };
        let summary = format!("Cannot save the plan to {}", path.display());
        let plain = file::encode(plan, &setting).or_error(&summary)?;
        let bytes = workdir.encryption()?.plan.encrypt(&plain)?;
        let opened = crate::process::create_private(path);
        opened.and_then(|mut file| std::io::Write::write_all(&mut file, &bytes)).or_error(summary)
    }

    /// Follows the directory's encryption settings, which may refuse a plain file.
    pub fn read(workdir: &Workdir, path: &Path) -> Fallible<SavedPlan> {
        let bytes = std::fs::read(path).or_error(unreadable(path))?;
        SavedPlan::decode(path, &workdir.encryption()?.plan.decrypt(bytes, &path.display().to_string())?.bytes)
    }

    /// From unencrypted bytes.
    pub fn decode(path: &Path, bytes: &[u8]) -> Fallible<SavedPlan> {
        let (mut plan, setting): (Plan, Setting) = file::decode(bytes)
            .map_err(|cause| error(unreadable(path), format!("It cannot be used because {cause}.")))?;
        plan.files.own_file = path.canonicalize().ok().filter(|_| setting.is_new_file);
        Ok(SavedPlan { plan, setting })
    }

    /// The configuration as it was when the plan was made. Its warnings were shown then.
    pub fn config(&self) -> Fallible<Config> {
        let (config, diagnostics) = Config::from_snapshot(&self.setting.config);
        diagnostics.into_result(config)
    }

    /// Locks the state, and gets ready to apply the plan if nothing that it rests on has changed.
    pub fn resume<'a>(&self, workdir: &'a Workdir, flags: &OperationFlags) -> Fallible<Operation<'a>> {
        if self.plan.errored {
            return Err(error("Cannot apply incomplete plan", "Planning failed, so this plan can only be shown."));
        }
        self.check_surroundings(workdir)?;
        let providers = workdir.providers()?;
        providers.start_in_background();
        let config = self.config()?;
        providers.adapt_to(&config);
        let given = workdir.variables().including(config.root(), &self.plan.ephemeral_variables)?;
        let backend = Backend::connect(&self.setting.backend, &flags.state)?;
        let session = workdir.lock_state_in(&backend, &workdir.workspace, &flags.lock, "OperationTypeApply")?;
        if session.stamp() != self.setting.state {
            return Err(error("Saved plan is stale", "The state has changed since the plan was made. Plan again."));
        }
        let mut operation =
            Operation::new(workdir, config, Inputs::new(), session, flags.parallelism.get(), Engine::compile)?;
        // OpenTofu does not compare a variable that took its default, and fails only where a change rests on it.
        let in_use = operation.engine.variables_behind_changes(&self.plan);
        let mut uncompared = self.setting.defaulted.clone();
        uncompared.retain(|name| !in_use.contains(name));
        let resolved = saved_variables::resolve(given, operation.config, &self.plan, &uncompared);
        operation.inputs = workdir.context.ui.accept(resolved)?;
        Ok(operation)
    }

    fn check_surroundings(&self, workdir: &Workdir) -> Fallible<()> {
        let Setting { backend, workspace, providers, .. } = &self.setting;
        if *workspace != workdir.workspace {
            let detail =
                format!("The plan is for the workspace {workspace:?}, and {:?} is selected.", workdir.workspace);
            return Err(error("Saved plan is for another workspace", detail));
        }
        if Settings::initialised()?.is_some_and(|current| current != *backend) {
            return Err(error(
                "Saved plan is for another backend",
                "The backend's settings differ from the plan's. Plan again.",
            ));
        }
        let current = workdir.providers()?.versions();
        let differs = |(source, version): (&ProviderSource, &Version)| match current.get(source) {
            Some(locked) if locked == version => None,
            Some(locked) => Some(format!("\n  - {source}: planned with {version}, and {locked} is locked")),
            None => Some(format!("\n  - {source}: planned with {version}, and none is locked")),
        };
        match providers.iter().filter_map(differs).collect::<String>() {
            list if list.is_empty() => Ok(()),
            list => Err(error(
                "Inconsistent dependency lock file",
                format!("A plan is applied with the providers that made it:{list}"),
            )),
        }
    }
}

fn unreadable(path: &Path) -> String {
    format!("Failed to load {path:?} as a plan file")
}
