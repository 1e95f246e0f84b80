//! `orogen completions`

use clap::{Args, Command};
use clap_complete::Shell;

use super::{COMMANDS, children};
use crate::command::{Entry, Run, Section};
use crate::context::Context;
use crate::outcome::{Exit, Outcome};

/// Prints a script that completes commands and options. For bash, add `source <(orogen completions bash)` to .bashrc.
///
/// The script spells options with two dashes, which mean the same as one.
#[derive(Args)]
pub struct Completions {
    /// bash, zsh, fish, elvish or powershell
    shell: Shell,
}

impl Run for Completions {
    fn run(self, context: &Context) -> Outcome {
        let program = context.identity.program();
        let listed = COMMANDS.iter().filter(|entry| entry.section != Section::Hidden && !entry.name.contains(' '));
        let mut root = Command::new(program)
            .disable_help_subcommand(true)
            .subcommands(listed.map(|entry| tree(entry.name, entry)));
        clap_complete::generate(self.shell, &mut root, program, &mut context.ui.data());
        Ok(Exit::SUCCESS)
    }
}

fn tree(name: &'static str, entry: &Entry) -> Command {
    let children = children(entry).map(|(name, child)| tree(name, child));
    entry.definition().name(name).about(entry.summary).subcommands(children)
}
