//! Forgets objects, taints them, and hands them to another provider.

use std::sync::Arc;

use orogen_addr::{AbsResource, Mode, ProviderSource, ResourceInstance, Target};
use orogen_syntax::Diagnostic;

use crate::error::{Fallible, OrError, error};
use crate::root::Root;

/// See [`Root::set_taint`].
#[derive(Clone, Copy, Debug)]
pub struct Tainting {
    /// Whether to make the mark, or to take it back.
    pub tainted: bool,
    /// An absent object is a warning, and not an error.
    pub allow_missing: bool,
}

impl Root {
    /// Takes the instances in `targets` out of the state, and returns them. A `dry_run` changes nothing.
    pub fn forget(&self, targets: &[Target], dry_run: bool) -> Fallible<Vec<ResourceInstance>> {
        let session = self.lock_for_edit("state-rm")?;
        let mut state = session.state().clone();
        let mut removed = Vec::new();
        for target in targets {
            for (addr, _) in session.state().select(target) {
                if state.remove_instance(&addr).is_some() {
                    removed.push(addr);
                }
            }
        }
        if dry_run {
            return Ok(removed);
        }
        if removed.is_empty() {
            let detail = "No matching objects found. \"state list\" shows the addresses in the state.";
            return Err(error("Invalid target address", detail));
        }
        self.commit(session, state)?;
        Ok(removed)
    }

    /// Marks an object for replacement, or takes the mark back. Says whether there was such an object.
    pub fn set_taint(&self, addr: &ResourceInstance, tainting: Tainting) -> Fallible<bool> {
        let Tainting { tainted, allow_missing } = tainting;
        if tainted && addr.mode() != Mode::Managed {
            let detail = format!("Only managed resources can be tainted, and {addr} is not one.");
            return Err(error("Invalid resource address", detail));
        }
        let session = self.lock_state(if tainted { "taint" } else { "untaint" })?;
        let mut state = session.state().clone();
        let instance =
            state.resources.get_mut(&addr.resource).and_then(|resource| resource.instances.get_mut(&addr.key));
        let Some(object) = instance.and_then(|instance| instance.current.as_mut()) else {
            let (summary, detail) =
                ("No such resource instance", format!("The state has no current object at {addr}."));
            if !allow_missing {
                return Err(error(summary, detail));
            }
            self.frontend.warn(Diagnostic::warning(summary, detail));
            return Ok(false);
        };
        if !tainted && !object.tainted {
            return Err(error("Resource instance is not tainted", format!("{addr} has no mark to take back.")));
        }
        Arc::make_mut(object).tainted = tainted;
        self.commit(session, state)?;
        Ok(true)
    }

    /// Hands every resource of one provider to another, if there are any and `approve` agrees. The sources are read
    /// in the state's dialect. Returns how many resources changed, or `None` if that was declined.
    pub fn replace_provider(
        &mut self,
        from: &str,
        to: &str,
        approve: impl FnOnce(&ProviderSource, &ProviderSource, &[AbsResource]) -> Fallible<bool>,
    ) -> Fallible<Option<usize>> {
        let session = self.lock_for_edit("state-replace-provider")?;
        self.follow_state(Some(session.state()));
        let parse = |text: &str| {
            ProviderSource::parse(text, self.dialect()).or_error(format!("Invalid provider source {text:?}"))
        };
        let (from, to) = (parse(from)?, parse(to)?);

        let mut state = session.state().clone();
        let mut changed = Vec::new();
        for (addr, resource) in &mut state.resources {
            let stored = &resource.provider.source;
            // An address with no namespace is older than the registries, so its host says nothing.
            if *stored == from || (stored.is_legacy() && from.is_legacy() && stored.name == from.name) {
                resource.provider.source = to.clone();
                changed.push(addr.clone());
            }
        }
        if changed.is_empty() {
            return Ok(Some(0));
        }
        if !approve(&from, &to, &changed)? {
            return Ok(None);
        }
        self.commit(session, state)?;
        Ok(Some(changed.len()))
    }
}
