//! Which workspace is selected after `init`.

use orogen_backends::remote::hcp::Hcp;
use orogen_state::{DEFAULT_WORKSPACE, Workspaces};

use crate::error::{Fallible, error};
use crate::frontend::Question;
use crate::layout::{WORKSPACE_VARIABLE, check_workspace_name};
use crate::root::Root;

/// Selects `name`, unless `TF_WORKSPACE` decides.
pub fn follow(root: &mut Root, name: &str) -> Fallible<()> {
    if name == root.workspace() || root.env().var(WORKSPACE_VARIABLE).is_some() {
        return Ok(());
    }
    root.switch_workspace(name)
}

/// Sees to it that the selected workspace exists, and is one of the block's.
pub fn settle(root: &mut Root, hcp: &Hcp) -> Fallible<()> {
    if let Some(only) = hcp.only_workspace() {
        follow(root, only)?;
        return Ok(hcp.adopt(root.workspace())?);
    }
    let names = hcp.list()?;
    if names.iter().any(|name| name == root.workspace()) {
        return Ok(());
    }
    if let Some(name) = root.env().var(WORKSPACE_VARIABLE) {
        let detail = format!(
            "TF_WORKSPACE is {name:?}, which is not among the workspaces that the block selects. \
             \"workspace new\" creates it."
        );
        return Err(error("Invalid workspace selection", detail));
    }
    let name = match names.as_slice() {
        [] => create_first(root, hcp)?,
        // In place of a workspace that was chosen and is gone, the only one left may be production.
        [only] if root.workspace() == DEFAULT_WORKSPACE => only.clone(),
        _ => choose(root, &names)?,
    };
    follow(root, &name)
}

fn create_first(root: &Root, hcp: &Hcp) -> Fallible<String> {
    let question = Question {
        title: "What should the first workspace be called?",
        description: "The block selects no workspace yet.",
        secret: false,
    };
    let Some(name) = root.frontend.ask(question)?.map(|name| name.trim().to_owned()) else {
        return Err(error("No existing workspaces", "Create one with \"workspace new\", and run \"init\" again."));
    };
    check_workspace_name(&name)?;
    hcp.reserve(&name)?;
    Ok(name)
}

fn choose(root: &Root, names: &[String]) -> Fallible<String> {
    let lines: Vec<_> = names.iter().zip(1..).map(|(name, number)| format!("{number}. {name}")).collect();
    let question = Question {
        title: "Which workspace should be selected?",
        description: &format!("Enter its number.\n\n{}", lines.join("\n")),
        secret: false,
    };
    let number = root.frontend.ask(question)?.and_then(|answer| answer.trim().parse::<usize>().ok());
    number.and_then(|number| names.get(number.checked_sub(1)?)).cloned().ok_or_else(|| {
        let summary = format!("Currently selected workspace {:?} does not exist", root.workspace());
        error(summary, "Choose one with \"workspace select\" or TF_WORKSPACE, and run \"init\" again.")
    })
}
