//! `orogen state pending`

use std::path::PathBuf;

use clap::Args;
use orogen_addr::Target;
use serde_json::json;

use super::{CommonFlags, done, parse_addresses};
use crate::command::Run;
use crate::context::Context;
use crate::flags::{LockFlags, state_at};
use crate::outcome::{Exit, Outcome, error};
use crate::ui::Ui;

/// Lists the operations that began and never ended, and the journals that could not be replayed.
///
/// A creation leaves the list when its object is imported, or when it is dismissed. An update or a deletion also
/// leaves it when an apply or a refresh shows its outcome.
#[derive(Args)]
pub struct Pending {
    /// Only the operations in these modules, resources or instances
    #[arg(value_name = "ADDRESS")]
    addresses: Vec<String>,
    /// Take the operations off the record: all of them, if no address is given
    #[arg(long, group = "action")]
    dismiss: bool,
    /// Add what this journal holds to the state, and delete the journal
    #[arg(long, value_name = "JOURNAL", group = "action", conflicts_with = "addresses")]
    recover: Option<String>,
    /// Delete this journal
    #[arg(long, value_name = "JOURNAL", group = "action", conflicts_with = "addresses")]
    discard: Option<String>,
    /// Local backend only: the state file
    #[arg(long, value_name = "FILE")]
    state: Option<PathBuf>,
    #[command(flatten)]
    lock: LockFlags,
    #[command(flatten)]
    common: CommonFlags,
}

impl Run for Pending {
    fn run(self, context: &Context) -> Outcome {
        let ui = &context.ui;
        let changes = self.dismiss || self.recover.is_some() || self.discard.is_some();
        let state = state_at(self.state);
        let root = if changes {
            self.common.open_to_lock(context, state, &self.lock)?
        } else {
            self.common.open(context, state)?
        };
        let targets: Vec<Target> = parse_addresses(&self.addresses)?;
        let is_selected = |entry: &&orogen_state::Pending| {
            targets.is_empty() || targets.iter().any(|target| target.contains_instance(&entry.intent.addr))
        };
        let session = root.lock_state_quietly("state-pending")?;

        if let Some(name) = &self.recover {
            for addr in root.write_state(session, |session| session.recover_journal(name))? {
                ui.say(format_args!(
                    "{addr} is taken, or the state may have its object elsewhere, so it is listed as pending."
                ));
            }
            done(ui, format_args!("Recovered the journal {name}."))
        } else if let Some(name) = &self.discard {
            root.write_state(session, |session| session.discard_journal(name))?;
            done(ui, format_args!("Deleted the journal {name}."))
        } else if self.dismiss {
            let ids: Vec<_> = session.pending().iter().filter(is_selected).map(|entry| entry.id).collect();
            let count = ids.len();
            if count == 0 && !targets.is_empty() {
                return Err(error(
                    "No such pending operation",
                    "\"state pending\" lists the operations that are pending.",
                ));
            }
            if count > 0 {
                root.write_state(session, |session| session.dismiss(ids).and_then(|()| session.save()))?;
            }
            done(ui, format_args!("Dismissed {count} pending operation(s)."))
        } else if !session.has_unsettled_records() {
            done(ui, "No operations are pending.")
        } else {
            session.pending().iter().filter(is_selected).for_each(|entry| show_operation(ui, entry));
            session.foreign_journals().iter().for_each(|journal| show_journal(ui, journal));
            session.unreadable_journals().iter().for_each(|journal| show_unreadable(ui, journal));
            Ok(Exit::SUCCESS)
        }
    }
}

fn show_operation(ui: &Ui, entry: &orogen_state::Pending) {
    let line = orogen_render::pending_line(entry);
    ui.line(&line);
    entry.intent.known.iter().for_each(|(name, value)| ui.line(format_args!("  {name} = {value}")));
    ui.json(|stream| stream.message("info", "pending_operation", &line, json!({ "pending": entry })));
}

fn show_journal(ui: &Ui, journal: &orogen_state::ForeignJournal) {
    let line = format!("The journal {} was not replayed; -recover or -discard it. The state lacks:", journal.name);
    let contents: Vec<String> = journal.contents().collect();
    ui.line(format_args!("{line}\n  {}", contents.join("\n  ")));
    ui.json(|stream| {
        stream.message("info", "foreign_journal", &line, json!({ "name": journal.name, "contents": contents }))
    });
}

fn show_unreadable(ui: &Ui, journal: &orogen_state::UnreadableJournal) {
    let line = format!("The journal {} cannot be read, which stops every write. {}", journal.name, journal.problem);
    ui.line(&line);
    ui.json(|stream| stream.message("info", "unreadable_journal", &line, json!({ "name": journal.name })));
}
