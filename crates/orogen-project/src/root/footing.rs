//! What a command has settled before a unit's hooks run, and which they therefore must not change.

use std::collections::BTreeMap;
use std::path::PathBuf;

use orogen_config::is_configuration_name;

use super::Root;
use crate::backend::{Settings, recorded_settings};
use crate::error::{Fallible, error};
use crate::layout::selected_workspace;

pub struct Footing {
    backend: Option<Settings>,
    files: BTreeMap<PathBuf, Vec<u8>>,
}

impl Footing {
    pub fn of(root: &Root) -> Footing {
        let mut paths = root.files().paths_read();
        for module in root.config().iter().flat_map(|config| &config.modules) {
            let entries = std::fs::read_dir(root.env().path(&module.dir)).into_iter().flatten().flatten();
            let entries = entries.filter(|entry| is_configuration_name(&entry.file_name().to_string_lossy()));
            paths.extend(entries.map(|entry| entry.path()));
        }
        let files = paths.into_iter().filter_map(|path| Some((path.clone(), std::fs::read(path).ok()?))).collect();
        Footing { backend: recorded_settings(root.env()).ok().flatten(), files }
    }

    pub fn require_same(&self, root: &Root) -> Fallible<()> {
        let (now, workspace) = (Footing::of(root), selected_workspace(root.env())?);
        let mut paths = self.files.keys().chain(now.files.keys());
        let deed = if workspace != root.workspace() {
            format!("selected the workspace {workspace:?}, and Orogen had opened {:?}", root.workspace())
        } else if now.backend != self.backend {
            "changed the backend, which Orogen had opened".to_owned()
        } else if let Some(path) = paths.find(|path| self.files.get(*path) != now.files.get(*path)) {
            let name = root.env().shown(path).display().to_string();
            let name = root.wrapping.as_ref().map_or(name.clone(), |wrapping| wrapping.shown(&name));
            format!("changed {name}, which Orogen had read")
        } else {
            return Ok(());
        };
        let detail = format!(
            "A before_hook {deed} by then. Nothing was done. Use TF_WORKSPACE, a generate block, inputs, or a \
             read-config hook."
        );
        Err(error("A hook changed what the command works on", detail))
    }
}
