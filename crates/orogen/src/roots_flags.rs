//! The flags that make a command run on many roots, and the addresses that name a root.

use std::num::NonZeroUsize;

use clap::Args;
use orogen_project::{RootOptions, Roots, RootsOptions, holds_only_roots};
use orogen_syntax::Diagnostics;

use crate::context::Context;
use crate::outcome::{Fallible, error};
use crate::process;

const HEADING: &str = "Options for many roots";

/// Which of the roots below the current directory count.
#[derive(Args, Clone, Default)]
#[command(next_help_heading = HEADING)]
pub struct ChoiceFlags {
    /// Only the roots whose names match; repeatable. The others are read from their stored states
    #[arg(long, value_name = "PATTERN")]
    root: Vec<String>,
    /// Only the roots that read a file changed since the merge base with REF, and those downstream
    #[arg(long, value_name = "REF")]
    affected: Option<String>,
}

#[derive(Args, Clone, Default)]
#[command(next_help_heading = HEADING)]
pub struct RootsFlags {
    /// Run on all the roots below the current directory, as one; -root and -affected imply it
    #[arg(long)]
    all: bool,
    #[command(flatten)]
    choice: ChoiceFlags,
    /// Start no root that would take the number of provider processes past N; 6 if omitted
    #[arg(long, value_name = "N")]
    max_providers: Option<NonZeroUsize>,
}

impl From<ChoiceFlags> for RootsFlags {
    fn from(choice: ChoiceFlags) -> RootsFlags {
        RootsFlags { all: true, choice, max_providers: None }
    }
}

impl RootsFlags {
    pub fn is_given(&self) -> bool {
        self.all || self.narrows()
    }

    pub fn narrows(&self) -> bool {
        !self.choice.root.is_empty() || self.choice.affected.is_some()
    }

    /// `root` need hold only what the command's own flags say.
    pub fn open(&self, context: &Context, root: RootOptions) -> Fallible<Roots> {
        if context.entry.is_some() {
            return Err(error("Incompatible options", "-root before the command's name runs it in that root alone."));
        }
        if root.state.state.is_some() || root.state.state_out.is_some() || root.state.backup != Default::default() {
            return Err(not_for_many("-state, -state-out and -backup are"));
        }
        process::allow_many_files();
        let defaults = RootsOptions::default();
        let options = RootsOptions {
            root: context.complete(root),
            patterns: self.choice.root.clone(),
            affected: self.choice.affected.clone(),
            max_providers: self.max_providers.map_or(defaults.max_providers, NonZeroUsize::get),
        };
        context.ui.use_dialect(context.dialect());
        Roots::open(&context.runtime, context.env.clone(), context.ui.clone(), options)
    }
}

/// `options` names them, and ends in "is" or "are".
pub fn not_for_many(options: &str) -> Diagnostics {
    error("Incompatible options", format!("{options} for one root at a time, and not for -all."))
}

/// Keeps a command on one root from finding nothing to do at the top of many.
pub fn refuse_at_the_top(context: &Context, command: &str) -> Fallible<()> {
    if !holds_only_roots(&context.runtime, &context.env) {
        return Ok(());
    }
    let program = context.identity.program();
    let detail = format!(
        "This directory has none, but there are root modules below it. To list them, and to run on them all:\n\n  \
         {program} roots\n  {program} {command} -all"
    );
    Err(error("No configuration files", detail))
}

/// The root and the address in `ROOT:ADDRESS`. An address has colons only in its keys.
pub fn split_root(text: &str) -> Option<(&str, &str)> {
    let colon = text[..text.find('[').unwrap_or(text.len())].rfind(':')?;
    Some((text[..colon].trim_end_matches('/'), &text[colon + 1..]))
}
