//! `orogen state history` and `orogen state restore`

use std::path::PathBuf;

use clap::Args;
use orogen_state::{Session, StateFile};
use serde_json::json;

use super::{CommonFlags, done};
use crate::command::Run;
use crate::context::Context;
use crate::flags::{LockFlags, state_at};
use crate::outcome::{Exit, Outcome, error};
use crate::ui::Ui;

/// Lists the last snapshots of a local state, or the versions that a backend has kept, newest first.
#[derive(Args)]
pub struct History {
    /// How many to list
    #[arg(long, value_name = "N", default_value_t = 10, value_parser = clap::value_parser!(u16).range(1..))]
    limit: u16,
    /// The state file whose history to list
    #[arg(long, value_name = "FILE")]
    state: Option<PathBuf>,
    #[command(flatten)]
    common: CommonFlags,
}

impl Run for History {
    fn run(self, context: &Context) -> Outcome {
        let session = self.common.open(context, state_at(self.state))?.read_state_for_history()?;
        if session.keeps_history() {
            list_snapshots(&context.ui, &session, self.limit.into())
        } else {
            list_versions(&context.ui, session, self.limit.into())
        }
    }
}

fn list_snapshots(ui: &Ui, session: &Session, limit: usize) -> Outcome {
    let history = session.history()?;
    if history.is_empty() {
        return done(ui, "The history is empty.");
    }
    ui.line(HEADING);
    for entry in history.iter().rev().take(limit) {
        let (kept, file) = (format!("{:.0}", entry.kept), session.read_history(entry).ok());
        show(ui, Row { serial: Some(entry.serial), kept, file, path: Some(&entry.path), version: None });
    }
    Ok(Exit::SUCCESS)
}

fn list_versions(ui: &Ui, mut session: Session, limit: usize) -> Outcome {
    let versions = session.versions(limit)?;
    if versions.is_empty() {
        return done(ui, "The history is empty.");
    }
    ui.line(format_args!("{HEADING}  VERSION"));
    for version in &versions {
        let (kept, (serial, file)) = (format!("{:.0}", version.written), session.read_version(&version.id)?);
        show(ui, Row { serial, kept, file, path: None, version: Some(&version.id) });
    }
    if versions.len() == 1 && limit > 1 {
        ui.line(
            "\nThe backend has no other version. A bucket or container keeps them only while its versioning is on.",
        );
    }
    Ok(Exit::SUCCESS)
}

const HEADING: &str = "SERIAL  KEPT AT               INSTANCES  OUTPUTS";

struct Row<'a> {
    serial: Option<u64>,
    kept: String,
    /// `None` if it cannot be read.
    file: Option<StateFile>,
    path: Option<&'a PathBuf>,
    version: Option<&'a str>,
}

fn show(ui: &Ui, Row { serial, kept, file, path, version }: Row<'_>) {
    let counts = file.map(|file| (file.state.instance_count(), file.state.outputs.len()));
    let content = match counts {
        Some((instances, outputs)) => format!("{instances:>9}  {outputs:>7}"),
        None => "(damaged, or encrypted with another key)".into(),
    };
    let number = serial.map_or_else(|| "?".into(), |serial| serial.to_string());
    let line = format!("{number:>6}  {kept}  {content}  {}", version.unwrap_or_default());
    ui.line(line.trim_end());
    let (instances, outputs) = counts.unzip();
    let path = path.map(|path| path.to_string_lossy());
    let fields = json!({ "serial": serial, "kept_at": kept, "path": path, "version": version, "instances": instances, "outputs": outputs });
    ui.json(|stream| stream.message("info", "state_snapshot", line.trim(), fields));
}

/// Makes a snapshot or version from the history the current state, under a new serial.
///
/// The real objects are not touched: plan next, to see how they differ from the restored state.
#[derive(Args)]
pub struct Restore {
    /// A serial that "state history" lists; of several with that serial, the newest is meant
    #[arg(value_name = "SERIAL", required_unless_present = "version_id")]
    serial: Option<u64>,
    /// In place of a serial, a version of a remote state that "state history" lists
    #[arg(long, value_name = "ID", conflicts_with = "serial")]
    version_id: Option<String>,
    /// The state file to restore
    #[arg(long, value_name = "FILE")]
    state: Option<PathBuf>,
    #[command(flatten)]
    lock: LockFlags,
    #[command(flatten)]
    common: CommonFlags,
}

impl Run for Restore {
    fn run(self, context: &Context) -> Outcome {
        let root = self.common.open_to_lock(context, state_at(self.state), &self.lock)?;
        let session = root.lock_state_for_history("state-restore")?;
        let (old, new) = match (self.serial, self.version_id) {
            (Some(serial), _) => (serial, root.write_state(session, |session| session.restore(serial))?),
            (None, Some(id)) if !session.keeps_history() => {
                root.write_state(session, |session| session.restore_version(&id))?
            }
            (None, _) => return Err(error("A local state has no versions", "Name the serial of a snapshot.")),
        };
        done(&context.ui, format_args!("Restored serial {old} as serial {new}."))
    }
}
