//! Where `fix` finds the destroy-time provisioners of a deleted block. The state does not hold them, since its
//! readers may have no right to the configuration.

mod git;
mod record;

use std::collections::BTreeMap;

use orogen_addr::ConfigResource;
use orogen_config::Config;
use orogen_syntax::{Diagnostic, Severity};

use crate::fix::Recovered;
use crate::root::Root;
pub use record::update as record;

/// Takes what this working copy last applied, or else what was last committed.
pub fn recover(root: &Root, config: &Config, wanted: &[&ConfigResource]) -> BTreeMap<ConfigResource, Recovered> {
    if wanted.is_empty() {
        return BTreeMap::new();
    }
    let mut recorded = record::read(root).unwrap_or_else(|errors| {
        root.frontend.warn_of_all(errors.into_iter().map(|error| Diagnostic { severity: Severity::Warning, ..error }));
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
    found.extend(git::search(root.env(), config, &missing));
    found
}
