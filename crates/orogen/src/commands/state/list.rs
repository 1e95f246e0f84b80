//! `orogen state list` and `orogen state identities`

use std::collections::BTreeMap;
use std::fmt::Write;

use clap::Args;
use orogen_addr::{AbsResource, InstanceKey, Pattern};
use orogen_project::{Root, RootOptions, require_stored};
use orogen_state::InstanceState;
use serde_json::json;

use super::{CommonFlags, parse_addresses};
use crate::command::Run;
use crate::context::Context;
use crate::flags::{StateFlag, VariableFlags};
use crate::outcome::{Exit, Fallible, OrError, Outcome, error};

#[derive(Args)]
struct Filter {
    /// Only the instances in these modules, resources or instances; * matches within a name or any key
    #[arg(value_name = "ADDRESS")]
    addresses: Vec<String>,
    /// Only the instances whose id attribute is ID
    #[arg(long, value_name = "ID")]
    id: Option<String>,
    #[command(flatten)]
    state: StateFlag,
}

impl Filter {
    fn for_each(
        &self,
        context: &Context,
        root: &Root,
        mut visit: impl FnMut(&AbsResource, &InstanceKey, &InstanceState),
    ) -> Fallible<()> {
        let patterns: Vec<Pattern> = parse_addresses(&self.addresses)?;
        let state = require_stored(root.read_state()?)?.into_state();
        let id = self.id.as_ref().filter(|id| !id.is_empty());
        let mut offer = |addr: &AbsResource, key: &InstanceKey, instance: &InstanceState| {
            if id.is_none() || instance.current.as_ref().and_then(|object| object.id()).as_ref() == id {
                visit(addr, key, instance);
            }
        };
        if patterns.is_empty() {
            for (addr, resource) in &state.resources {
                resource.instances.iter().for_each(|(key, instance)| offer(addr, key, instance));
            }
        }
        for pattern in &patterns {
            if pattern.is_wild() {
                let matching = state.instances().filter(|(addr, ..)| pattern.matches(addr));
                if matching.map(|(addr, _, instance)| offer(&addr.resource, &addr.key, instance)).count() == 0 {
                    return Err(error("Unknown address", format!("Nothing in the state matches {pattern}.")));
                }
                continue;
            }
            let target = pattern.target();
            let selected =
                state.select(target).map(|(addr, instance)| offer(&addr.resource, &addr.key, instance)).count();
            if selected == 0 && !state.resources.keys().any(|addr| target.contains_resource(addr)) {
                return Err(error("Unknown address", format!("The state holds nothing at {target}.")));
            }
        }
        context.runtime.discard(state);
        Ok(())
    }
}

/// Lists the resource instances in the state: those of the root module first, then those of deeper ones.
#[derive(Args)]
pub struct List {
    #[command(flatten)]
    filter: Filter,
    #[command(flatten)]
    common: CommonFlags,
}

impl Run for List {
    fn run(self, context: &Context) -> Outcome {
        let ui = &context.ui;
        let root = self.common.open(context, self.filter.state.paths())?;
        let mut lines = String::new();
        let (mut resource, mut written) = (None, String::new());
        self.filter.for_each(context, &root, |addr, key, _| {
            if resource.as_ref() != Some(addr) {
                (resource, written) = (Some(addr.clone()), addr.to_string());
            }
            lines.push_str(&written);
            _ = writeln!(lines, "{key}");
        })?;
        ui.json(|stream| {
            lines.lines().for_each(|addr| stream.message("info", "resource_address", addr, json!({ "address": addr })))
        });
        if ui.shows_text() {
            ui.data().put(lines);
        }
        Ok(Exit::SUCCESS)
    }
}

/// Prints the identities of the resource instances that have one, as a JSON object.
#[derive(Args)]
pub struct Identities {
    #[command(flatten)]
    filter: Filter,
    /// Print JSON, the only format
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    variables: VariableFlags,
}

impl Run for Identities {
    fn run(self, context: &Context) -> Outcome {
        if !self.json {
            return Err(error("The -json option is required", "Identities are shown only as JSON."));
        }
        let mut found = Vec::new();
        let root = context.open(RootOptions { state: self.filter.state.paths(), ..self.variables.options() })?;
        self.filter.for_each(context, &root, |addr, key, instance| {
            let identity = instance.current.as_ref().and_then(|object| object.identity.as_ref());
            found.extend(identity.map(|(_, json)| (format!("{addr}{key}"), json.clone())));
        })?;
        let parsed = found.iter().map(|(addr, json)| Ok((addr, serde_json::from_str(json)?)));
        let identities = parsed.collect::<serde_json::Result<BTreeMap<_, serde_json::Value>>>();
        let text =
            identities.and_then(|identities| serde_json::to_string_pretty(&identities)).or_error("Invalid identity")?;
        context.ui.data().put(text + "\n");
        Ok(Exit::SUCCESS)
    }
}
