//! `orogen roots`

use clap::Args;
use orogen_project::Listed;
use serde_json::json;

use crate::command::Run;
use crate::context::Context;
use crate::flags::{InputFlag, JsonDocumentFlags, VariableFlags};
use crate::outcome::{Exit, Outcome};
use crate::roots_flags::{ChoiceFlags, RootsFlags};
use crate::ui::{BOLD, Ui};

/// Lists the root modules below this directory in the order of an apply, with what each reads and why it counts.
///
/// A root is a directory with a backend block, a cloud block, a local state or a terragrunt.hcl, or an entry in
/// orogen.toml.
#[derive(Args)]
pub struct Roots {
    #[command(flatten)]
    format: JsonDocumentFlags,
    #[command(flatten)]
    variables: VariableFlags,
    #[command(flatten)]
    input: InputFlag,
    #[command(flatten)]
    choice: ChoiceFlags,
}

impl Run for Roots {
    fn run(self, context: &Context) -> Outcome {
        let ui = &context.ui;
        ui.allow_input(self.input.input && !self.format.json);
        let roots = RootsFlags::from(self.choice).open(context, self.variables.options())?;
        let listed = roots.list()?;
        self.format.write(ui, |out| {
            let entry = |it: &Listed| json!({"name": it.name, "path": it.path, "reads": it.reads, "group": it.group});
            out.put(format!(
                "{:#}\n",
                json!({"format_version": "1.0", "roots": Vec::from_iter(listed.iter().map(entry))})
            ));
            Ok(())
        })?;
        if !self.format.json {
            print(ui, &listed, &roots.left_out);
        }
        Ok(Exit::SUCCESS)
    }
}

fn print(ui: &Ui, listed: &[Listed], left_out: &[String]) {
    let widest = |text: fn(&Listed) -> usize| listed.iter().map(text).max().unwrap_or(0);
    let (names, reasons) = (widest(|root| root.name.chars().count()), widest(|root| root.reason.chars().count()));
    for Listed { name, reason, reads, .. } in listed {
        let reads = if reads.is_empty() { String::new() } else { format!("reads {}", reads.join(", ")) };
        ui.line(format!("{}  {reason:reasons$}  {reads}", ui.paint(BOLD, format_args!("{name:names$}"))).trim_end());
    }
    if listed.is_empty() {
        ui.line("No root is affected.");
    }
    if !left_out.is_empty() {
        ui.line("\nLeft out, with no backend, no state and no entry in orogen.toml:");
        left_out.iter().for_each(|dir| ui.line(format_args!("  {dir}")));
    }
}
