//! `orogen workspace ...`

use std::path::PathBuf;

use clap::Args;
use orogen_addr::Dialect;
use orogen_project::{LockOptions, Root, RootOptions, Selected, StatePaths};
use serde_json::json;

use super::state::{CommonFlags, done};
use crate::command::Run;
use crate::context::Context;
use crate::flags::{LockFlags, VariableFlags};
use crate::outcome::{Exit, Outcome};
use crate::ui::{JsonFlags, Ui};

/// Lists the workspaces, with a star at the selected one.
#[derive(Args)]
pub struct List {
    #[command(flatten)]
    variables: VariableFlags,
    #[command(flatten)]
    json: JsonFlags,
}

impl Run for List {
    fn run(self, context: &Context) -> Outcome {
        let ui = &context.ui;
        let root = context.open(RootOptions { lock: LockOptions::Skip, ..self.variables.options() })?;
        if self.json.json && root.dialect() == Dialect::Terraform {
            return list_as_document(ui, &root);
        }
        ui.start_json(&self.json, root.dialect())?;
        let names = root.workspaces()?;
        for name in &names {
            ui.line(format_args!("{} {name}", if *name == root.workspace() { '*' } else { ' ' }));
        }
        ui.line("");
        let fields = json!({ "workspaces": names, "current": root.workspace() });
        ui.json(|stream| stream.message("info", "workspace_list", "Workspaces", fields));
        Ok(Exit::SUCCESS)
    }
}

/// Terraform writes one document where OpenTofu writes a stream.
fn list_as_document(ui: &Ui, root: &Root) -> Outcome {
    ui.allow_input(false);
    let output = ui.data();
    let entry = |name: &String| json!({ "name": name, "is_current": *name == root.workspace() });
    let workspaces: Vec<_> = root.workspaces()?.iter().map(entry).collect();
    output.put(format!("{:#}\n", json!({ "format_version": "1.0", "workspaces": workspaces, "diagnostics": [] })));
    Ok(Exit::SUCCESS)
}

/// Prints the name of the selected workspace.
#[derive(Args)]
pub struct Show {
    #[command(flatten)]
    common: CommonFlags,
}

impl Run for Show {
    fn run(self, context: &Context) -> Outcome {
        done(&context.ui, self.common.open(context, StatePaths::default())?.workspace())
    }
}

/// Creates a workspace, which has a state of its own, and selects it.
#[derive(Args)]
pub struct New {
    /// The workspace to create
    #[arg(value_name = "NAME")]
    name: String,
    /// Start with a copy of this state file
    #[arg(long, value_name = "FILE")]
    state: Option<PathBuf>,
    #[command(flatten)]
    lock: LockFlags,
    #[command(flatten)]
    common: CommonFlags,
}

impl Run for New {
    fn run(self, context: &Context) -> Outcome {
        let root = self.common.open_to_lock(context, StatePaths::default(), &self.lock)?;
        root.create_workspace(&self.name, self.state.as_deref())?;
        created(context, &self.name)
    }
}

/// Makes later commands in this directory use another workspace.
#[derive(Args)]
pub struct Select {
    /// The workspace to use
    #[arg(value_name = "NAME")]
    name: String,
    /// Create the workspace if it does not exist
    #[arg(long)]
    or_create: bool,
    #[command(flatten)]
    lock: LockFlags,
    #[command(flatten)]
    common: CommonFlags,
}

impl Run for Select {
    fn run(self, context: &Context) -> Outcome {
        let root = self.common.open_to_lock(context, StatePaths::default(), &self.lock)?;
        match root.select_workspace(&self.name, self.or_create)? {
            Selected::Already => Ok(Exit::SUCCESS),
            Selected::Existing => done(&context.ui, format_args!("Switched to workspace {:?}.", self.name)),
            Selected::Created => created(context, &self.name),
        }
    }
}

/// Deletes a workspace and its state. It must not be the selected one.
#[derive(Args)]
pub struct Delete {
    /// The workspace to delete
    #[arg(value_name = "NAME")]
    name: String,
    /// Delete it even if it manages objects, which then exist with no record
    #[arg(long)]
    force: bool,
    #[command(flatten)]
    lock: LockFlags,
    #[command(flatten)]
    common: CommonFlags,
}

impl Run for Delete {
    fn run(self, context: &Context) -> Outcome {
        let root = self.common.open_to_lock(context, StatePaths::default(), &self.lock)?;
        root.delete_workspace(&self.name, self.force)?;
        done(&context.ui, format_args!("Deleted workspace {:?}!", self.name))
    }
}

fn created(context: &Context, name: &str) -> Outcome {
    done(&context.ui, format_args!("Created and switched to workspace {name:?}!"))
}
