//! The commands. To add one, derive `clap::Args`, implement [`Run`](crate::command::Run) and add a line to [`COMMANDS`].
//!
//! The struct's doc comment is the command's help. A `bool` is a switch (`default_value_t = true` makes it
//! `-name=false`), and the [`DisplayFlags`](crate::ui::DisplayFlags) are added to every command.

mod apply;
mod cache;
mod completions;
mod console;
mod drift;
mod fix;
mod fmt;
mod get;
mod graph;
mod help;
pub mod help_pages;
mod import;
mod init;
mod login;
mod metadata;
mod modules;
mod output;
mod plan;
mod providers;
mod query;
mod roots;
mod show;
mod state;
mod test;
mod tree;
mod unsupported;
mod validate;
mod version;
mod why;
mod workspace;

use crate::command::Section::{Hidden, Main, Other};
use crate::command::{Entry, command, group};

/// In the order of the help page. A subcommand's name has several words.
pub static COMMANDS: &[Entry] = &[
    command::<init::Init>(Main, "init", "Prepare the directory: backend, modules and providers"),
    command::<validate::Validate>(Main, "validate", "Check the configuration"),
    command::<plan::Plan>(Main, "plan", "Show the changes that the configuration needs"),
    command::<apply::Apply>(Main, "apply", "Create or update infrastructure"),
    command::<apply::Destroy>(Main, "destroy", "Destroy the infrastructure in the state"),
    command::<cache::Cache>(Other, "cache", "Show the place and size of the user's cache"),
    command::<cache::Prune>(Other, "cache prune", "Remove from the cache what has not been used lately"),
    command::<completions::Completions>(Other, "completions", "Print a completion script for a shell"),
    command::<console::Console>(Other, "console", "Evaluate expressions"),
    command::<drift::Drift>(Other, "drift", "Report what was changed outside the configuration"),
    command::<fix::Fix>(Other, "fix", "Write the moved and removed blocks that a plan proposes"),
    command::<fmt::Fmt>(Other, "fmt", "Rewrite files in the standard layout"),
    command::<state::lock::ForceUnlock>(Other, "force-unlock", "Release a remote state's lock"),
    command::<get::Get>(Other, "get", "Install or upgrade modules"),
    command::<graph::Graph>(Other, "graph", "Print the dependencies as a DOT or Mermaid graph"),
    command::<help::Help>(Other, "help", "Describe a command, or with \"symbols\" the symbols of a plan"),
    command::<import::Import>(Other, "import", "Adopt an existing object into the state"),
    command::<login::Login>(Other, "login", "Obtain and save a token for a host"),
    command::<login::Logout>(Other, "logout", "Remove the saved token for a host"),
    group(Other, "metadata", "Describe the language to other programs"),
    command::<metadata::Functions>(Other, "metadata functions", "Print the built-in functions' signatures"),
    command::<modules::Modules>(Other, "modules", "List the modules that the configuration calls"),
    command::<output::Output>(Other, "output", "Print the root module's outputs"),
    command::<providers::Providers>(Other, "providers", "Show the providers that are required"),
    command::<providers::Lock>(Other, "providers lock", "Record providers' checksums for any platforms"),
    command::<providers::Mirror>(Other, "providers mirror", "Copy the required providers into a mirror"),
    command::<providers::Schema>(Other, "providers schema", "Print the providers' schemas"),
    command::<query::Query>(Other, "query", "Search for existing objects, and write blocks that import them"),
    command::<apply::Refresh>(Other, "refresh", "Update the state to match the real objects"),
    command::<roots::Roots>(Other, "roots", "List the root modules below this directory, in order"),
    command::<show::Show>(Other, "show", "Print the state, a saved plan or the configuration"),
    group(Other, "state", "Inspect and edit the state"),
    command::<state::history::History>(Other, "state history", "List the last snapshots of a local state"),
    command::<state::list::Identities>(Other, "state identities", "Print the identities of resources"),
    command::<state::list::List>(Other, "state list", "List the resource instances"),
    command::<state::lock::LockInfo>(Other, "state lock-info", "Show who holds the lock"),
    command::<state::mv::Move>(Other, "state mv", "Change an address"),
    command::<state::pending::Pending>(Other, "state pending", "List or dismiss interrupted operations"),
    command::<state::transfer::Pull>(Other, "state pull", "Print the state as JSON"),
    command::<state::transfer::Push>(Other, "state push", "Replace the state with a file"),
    command::<state::replace_provider::ReplaceProvider>(
        Other,
        "state replace-provider",
        "Hand resources to another provider",
    ),
    command::<state::history::Restore>(Other, "state restore", "Bring back a snapshot from the history"),
    command::<state::rm::Remove>(Other, "state rm", "Forget objects without destroying them"),
    command::<state::show::Show>(Other, "state show", "Print one resource instance"),
    command::<state::taint::Taint>(Other, "taint", "Mark an object for replacement"),
    command::<test::Test>(Other, "test", "Run the module's tests"),
    command::<state::taint::Untaint>(Other, "untaint", "Take back the mark of taint"),
    command::<version::Version>(Other, "version", "Print the versions of Orogen and the providers"),
    command::<why::Why>(Other, "why", "Explain planned changes, back to their roots"),
    group(Other, "workspace", "Keep several states for one configuration"),
    command::<workspace::Delete>(Other, "workspace delete", "Delete a workspace"),
    command::<workspace::List>(Other, "workspace list", "List the workspaces"),
    command::<workspace::New>(Other, "workspace new", "Create and select a workspace"),
    command::<workspace::Select>(Other, "workspace select", "Select a workspace"),
    command::<workspace::Show>(Other, "workspace show", "Print the selected workspace's name"),
    command::<state::list::List>(Hidden, "state ls", "The same as state list"),
    command::<state::mv::Move>(Hidden, "state move", "The same as state mv"),
    command::<state::rm::Remove>(Hidden, "state remove", "The same as state rm"),
    group(Hidden, "env", "The old name of workspace"),
    command::<workspace::Delete>(Hidden, "env delete", "The same as workspace delete"),
    command::<workspace::List>(Hidden, "env list", "The same as workspace list"),
    command::<workspace::New>(Hidden, "env new", "The same as workspace new"),
    command::<workspace::Select>(Hidden, "env select", "The same as workspace select"),
    command::<unsupported::Stacks>(Hidden, "stacks", "Not supported"),
];

/// The command with the longest name that `words` start with, and the words after that name.
pub fn find(words: &[String]) -> Option<(&'static Entry, &[String])> {
    let matched = |entry: &'static Entry| {
        let (name, rest) = words.split_at_checked(entry.name.split(' ').count())?;
        entry.name.split(' ').eq(name).then_some((entry, rest))
    };
    COMMANDS.iter().filter_map(matched).min_by_key(|(_, rest)| rest.len())
}

/// The subcommands, each with its last word.
pub fn children(parent: &Entry) -> impl Iterator<Item = (&'static str, &'static Entry)> {
    COMMANDS.iter().filter_map(|entry| {
        let (prefix, name) = entry.name.rsplit_once(' ')?;
        (prefix == parent.name).then_some((name, entry))
    })
}
