//! The names that workspaces get in a migration. They change only on the way into or out of HCP Terraform, which has
//! no default workspace.

use std::collections::{BTreeMap, BTreeSet};

use orogen_backends::remote::hcp::Hcp;
use orogen_state::DEFAULT_WORKSPACE;

use crate::backend::Backend;
use crate::error::{Fallible, error};
use crate::frontend::Question;
use crate::layout::{WORKSPACE_VARIABLE, check_workspace_name};
use crate::root::Root;

const UNCHANGED: &str = "*";

/// The new name of a workspace that stays where it is, since both backends reach it.
pub fn in_place(source: &Backend, destination: &Backend, name: &str) -> Option<String> {
    destination.hcp.as_ref()?.name_for(source.hcp.as_ref()?, name)
}

/// The new name, as far as the two backends settle it.
pub fn without_asking(source: &Backend, destination: &Backend, name: &str) -> String {
    match (only_workspace(source), only_workspace(destination)) {
        (_, Some(only)) => only.to_owned(),
        (Some(_), None) if destination.hcp.is_none() => DEFAULT_WORKSPACE.to_owned(),
        _ => name.to_owned(),
    }
}

/// A new name for each of `names`. `staying` has those of the workspaces that stay in place.
pub fn choose(
    root: &Root,
    source: &Backend,
    destination: &Backend,
    names: &[&str],
    staying: &BTreeMap<String, String>,
    is_forced: bool,
) -> Fallible<Vec<String>> {
    let mut new_names: Vec<_> = names.iter().map(|name| without_asking(source, destination, name)).collect();
    if let Some(hcp) = destination.hcp.as_ref().filter(|hcp| hcp.only_workspace().is_none()) {
        let has_named = new_names.iter().any(|name| name != DEFAULT_WORKSPACE);
        let pattern = if has_named && hcp.has_tags() && !is_forced { ask_for_pattern(root)? } else { UNCHANGED.into() };
        for name in &mut new_names {
            *name = if name == DEFAULT_WORKSPACE { name_the_default(root)? } else { pattern.replace('*', name) };
            check_workspace_name(name)?;
        }
    }
    let mut taken: BTreeSet<_> = staying.values().collect();
    if let Some(name) = new_names.iter().find(|name| !taken.insert(name)) {
        let detail = format!(
            "More than one state would go to the workspace {name:?}, so none was copied. Choose the workspaces by \
             tags or by a prefix, with a name for each. Or use \"state pull\", \"init -reconfigure\" and \"state push\" \
             to move one state."
        );
        return Err(error("The workspaces have no place to go", detail));
    }
    Ok(new_names)
}

fn only_workspace(backend: &Backend) -> Option<&str> {
    backend.hcp.as_ref().and_then(Hcp::only_workspace)
}

fn name_the_default(root: &Root) -> Fallible<String> {
    let question = Question {
        title: "What should the default workspace be called?",
        description: "In the new backend, every workspace has a name.",
        secret: false,
    };
    let answer = root.frontend.ask(question)?.or_else(|| root.env().var(WORKSPACE_VARIABLE).map(str::to_owned));
    answer.map(|name| name.trim().to_owned()).ok_or_else(|| {
        let detail = "The new backend has no default workspace. Run \"init\" where it can ask for a name, or set \
                      TF_WORKSPACE to the name.";
        error("The default workspace needs a name", detail)
    })
}

fn ask_for_pattern(root: &Root) -> Fallible<String> {
    let question = Question {
        title: "How should the workspaces be renamed?",
        description: "A workspace's name must be unique in the whole organization.\n\
                      Enter a pattern such as network-*, in which * is the present name, or nothing to keep the names.",
        secret: false,
    };
    match root.frontend.ask(question)?.as_deref().map(str::trim) {
        None | Some("") => Ok(UNCHANGED.into()),
        Some(pattern) if pattern.matches('*').count() == 1 => Ok(pattern.into()),
        Some(pattern) => Err(error("Invalid pattern", format!("{pattern:?} must hold exactly one *."))),
    }
}
