//! Where `fix` finds the destroy-time provisioners of a deleted block. The state does not hold them, since its
//! readers may have no right to the configuration.

mod git;
mod record;

use std::collections::BTreeMap;

use orogen_addr::ConfigResource;
use orogen_config::Config;
use orogen_engine::fix::Recovered;
use orogen_syntax::{Diagnostic, Severity};

use crate::workdir::Workdir;
pub use record::update as record;

/// Takes what this working copy last applied, or else what was last committed.
pub fn recover(workdir: &Workdir, config: &Config, wanted: &[&ConfigResource]) -> BTreeMap<ConfigResource, Recovered> {
    if wanted.is_empty() {
        return BTreeMap::new();
    }
    let mut recorded = record::read(&workdir.workspace).unwrap_or_else(|errors| {
        errors
            .into_iter()
            .for_each(|error| workdir.context.ui.warn(Diagnostic { severity: Severity::Warning, ..error }));
        BTreeMap::new()
    });
    let (mut found, mut missing) = (BTreeMap::new(), Vec::new());
    for &addr in wanted {
        match recorded.remove(&addr.to_string()) {
            Some(text) => {
                let origin = "the last apply in this working copy".into();
                found.insert(addr.clone(), Recovered { text, origin });
            }
            None => missing.push(addr),
        }
    }
    found.extend(git::search(config, &missing));
    found
}
