//! What a command is: a name, flags, and a function.

use clap::{ArgMatches, Args, Command};

use crate::context::Context;
use crate::go_flags;
use crate::outcome::{OrError, Outcome};
use crate::ui::DisplayFlags;

pub trait Run: Args {
    fn run(self, context: &Context) -> Outcome;
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Section {
    Main,
    Other,
    Hidden,
}

pub struct Entry {
    pub name: &'static str,
    pub summary: &'static str,
    pub section: Section,
    /// `None` for a name that only groups subcommands.
    pub run: Option<fn(&ArgMatches, &Context) -> Outcome>,
    add_arguments: fn(Command) -> Command,
}

pub const fn command<C: Run>(section: Section, name: &'static str, summary: &'static str) -> Entry {
    fn run<C: Run>(matches: &ArgMatches, context: &Context) -> Outcome {
        C::from_arg_matches(matches).or_error("Invalid command line")?.run(context)
    }
    Entry { name, summary, section, run: Some(run::<C>), add_arguments: C::augment_args }
}

pub const fn group(section: Section, name: &'static str, summary: &'static str) -> Entry {
    Entry { name, summary, section, run: None, add_arguments: std::convert::identity }
}

impl Entry {
    pub fn is_group(&self) -> bool {
        self.run.is_none()
    }

    /// Built only for the command in use, which keeps start-up short.
    pub fn definition(&self) -> Command {
        let own = (self.add_arguments)(Command::new(self.name).about(self.summary));
        let display = DisplayFlags::augment_args(Command::new("display"));
        go_flags::adapt(own.args(display.get_arguments()))
    }
}
