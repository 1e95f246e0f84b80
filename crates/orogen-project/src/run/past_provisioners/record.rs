//! The provisioners that this working copy last applied: one file for each workspace, in the data directory.

use std::collections::BTreeMap;
use std::io::{ErrorKind, Write};
use std::path::PathBuf;

use orogen_config::Config;
use orogen_state::State;

use crate::error::{Fallible, OrError};
use crate::fix::provisioner_text;
use crate::layout::data_dir;
use crate::root::Root;

/// The text of each block's provisioners, by its address.
type Record = BTreeMap<String, String>;

fn directory(root: &Root) -> PathBuf {
    data_dir(root.env()).join("destroy-provisioners")
}

fn path(root: &Root) -> PathBuf {
    directory(root).join(format!("{}.json", root.workspace()))
}

pub fn read(root: &Root) -> Fallible<Record> {
    let path = path(root);
    let summary = format!("Cannot read {}", path.display());
    match std::fs::read(root.env().path(&path)) {
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => Ok(Record::new()),
        bytes => serde_json::from_slice(&bytes.or_error(summary.clone())?).or_error(summary),
    }
}

/// Records the blocks of a configuration that is about to be applied. A deleted block stays while `state` has it.
pub fn update(root: &Root, config: &Config, state: &State) {
    // A damaged record is replaced.
    let old = read(root).ok();
    let mut new = Record::new();
    if let Some(old) = old.as_ref().filter(|old| !old.is_empty()) {
        let deleted = state.resources.keys().map(|addr| addr.config()).filter(|addr| config.resource(addr).is_none());
        for addr in deleted {
            new.extend(old.get_key_value(&addr.to_string()).map(|(addr, text)| (addr.clone(), text.clone())));
        }
    }
    for node in &config.modules {
        for resource in node.module.resources.values() {
            if let Some(text) = provisioner_text(resource, &node.dir) {
                new.insert(resource.addr.in_module(&node.path).to_string(), text);
            }
        }
    }
    if old.as_ref() != Some(&new)
        && let Err(cause) = write(root, &new)
    {
        let detail = format!(
            "{} could not be written ({cause}). If their blocks are deleted, the fix command can find them only in git.",
            path(root).display()
        );
        let summary = "The destroy-time provisioners were not recorded";
        root.frontend.warn(orogen_syntax::Diagnostic::warning(summary, detail));
    }
}

fn write(root: &Root, record: &Record) -> std::io::Result<()> {
    std::fs::create_dir_all(root.env().path(directory(root)))?;
    orogen_host::replace_file(&root.env().path(path(root)), |file| file.write_all(&serde_json::to_vec_pretty(record)?))
}
