//! `orogen state replace-provider`

use clap::Args;
use orogen_addr::ProviderSource;

use super::{CommonFlags, EditFlags, commit, done, say};
use crate::commands::Run;
use crate::context::Context;
use crate::outcome::{OrError, Outcome};

/// Hands every resource of one provider to another, such as a fork or a mirror.
#[derive(Args)]
pub struct ReplaceProvider {
    /// The provider's source in the state, such as hashicorp/aws
    #[arg(value_name = "FROM")]
    from: String,
    /// The source to replace it with
    #[arg(value_name = "TO")]
    to: String,
    /// Do not ask first
    #[arg(long)]
    auto_approve: bool,
    #[command(flatten)]
    edit: EditFlags,
    #[command(flatten)]
    common: CommonFlags,
}

impl Run for ReplaceProvider {
    fn run(self, context: &Context) -> Outcome {
        let ui = &context.ui;
        let mut workdir = self.common.open_with_state(context, self.edit.state.as_deref())?;
        let session = self.edit.open(&workdir, "state-replace-provider")?;
        workdir.follow_state(Some(session.state()));
        let parse = |text: &str| {
            ProviderSource::parse(text, workdir.dialect).or_error(format!("Invalid provider source {text:?}"))
        };
        let (from, to) = (parse(&self.from)?, parse(&self.to)?);

        let mut state = session.state().clone();
        let mut changed = Vec::new();
        for (addr, resource) in state.resources.iter_mut().filter(|(_, resource)| resource.provider.source == from) {
            resource.provider.source = to.clone();
            changed.push(format!("  {addr}"));
        }
        if changed.is_empty() {
            return done(ui, "No matching resources found.");
        }
        say(ui, format_args!("The provider changes from {from} to {to} for:\n\n{}\n", changed.join("\n")));
        let question = "Do you want to make these changes?";
        if !self.auto_approve && !ui.confirm(question, "Only 'yes' will be accepted.", "Use -auto-approve.")? {
            return done(ui, "Cancelled replacing providers.");
        }
        commit(ui, session, state)?;
        done(ui, format_args!("Successfully replaced provider for {} resources.", changed.len()))
    }
}
