//! The state and its outputs as text.

use std::collections::BTreeMap;

use orogen_addr::ResourceInstance;
use orogen_expr::console_format;
use orogen_plan::SchemaSet;
use orogen_state::{InstanceState, OutputState, ResourceState, State};
use orogen_value::{Marks, Str};

use crate::diff::{Blanks, Comparer, Focus, Position, Printer};
use crate::style::{Style, put};
use crate::styled::StyledText;
use crate::{RenderError, stored};

/// The output of `show`.
pub fn state_text(state: &State, schemas: &SchemaSet, style: &Style) -> Result<String, RenderError> {
    let mut out = StyledText::new(style);
    for (addr, resource, instance) in state.instances() {
        objects(&mut out, &addr, resource, instance, schemas, style)?;
    }
    if !state.outputs.is_empty() {
        out.push_str("\n\nOutputs:\n\n");
    }
    for (name, output) in &state.outputs {
        let value = output.value.marked(if output.sensitive { Marks::SENSITIVE } else { Marks::NONE });
        Printer { out: &mut out, style }.assignment(name, 0, &Comparer::unchanged(&value), Position::IN_STATE);
        out.push('\n');
    }
    if out.is_empty() {
        out.push_str("The state file is empty. No resources are represented.\n");
    }
    Ok(out.into_terminal_text(style))
}

/// The output of `state show`.
pub fn instance_text(
    state: &State,
    addr: &ResourceInstance,
    schemas: &SchemaSet,
    style: &Style,
) -> Result<String, RenderError> {
    let found = state.resources.get(&addr.resource).zip(state.instance(addr));
    let (resource, instance) = found.ok_or_else(|| RenderError::NoInstance(addr.to_string()))?;
    let current = InstanceState { current: instance.current.clone(), ..InstanceState::default() };
    let mut out = StyledText::new(style);
    objects(&mut out, addr, resource, if current.is_empty() { instance } else { &current }, schemas, style)?;
    Ok(out.into_terminal_text(style))
}

fn objects(
    out: &mut StyledText,
    addr: &ResourceInstance,
    resource: &ResourceState,
    instance: &InstanceState,
    schemas: &SchemaSet,
    style: &Style,
) -> Result<(), RenderError> {
    let schema = stored::schema_of(schemas, &addr.resource, resource)?;
    let comparer = Comparer { blanks: Blanks::of(&resource.provider.source, &schema.block) };
    for (deposed, object) in instance.objects() {
        let value = stored::decode(addr, object, schema)?;
        put!(out, "{}# {addr}:", if out.is_empty() { "" } else { "\n" });
        match deposed {
            Some(key) => put!(out, " (deposed object {key})"),
            None if object.tainted => out.push_str(" (tainted)"),
            None => {}
        }
        put!(out, "\n{} \"{}\" \"{}\" ", addr.mode().keyword(), addr.type_name(), addr.name());
        let node = comparer.objects(&value, &value, &schema.block, &Focus::default());
        Printer { out, style }.node(&node, Position::IN_STATE);
        out.push('\n');
    }
    Ok(())
}

/// A `name = value` line for each output, as `output` and `apply` print them.
pub fn outputs_text(outputs: &BTreeMap<Str, OutputState>, style: &Style) -> String {
    let mut out = String::new();
    for (name, output) in outputs {
        if style.show_sensitive {
            put!(out, "{name} = {}\n", console_format(&output.value.unmarked_deep()));
        } else if output.sensitive || output.value.marks().contains(Marks::CONCEALED) {
            put!(out, "{name} = <sensitive>\n");
        } else {
            put!(out, "{name} = {}\n", console_format(&output.value));
        }
    }
    out
}
