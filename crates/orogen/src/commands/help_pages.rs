//! Help pages, with flags spelled as Go spells them.

use std::fmt::Write;

use clap::{Arg, Command};

use super::{COMMANDS, children};
use crate::command::{Entry, Section};
use crate::go_flags::is_switch;

const WIDTH: usize = 100;

pub fn overview(program: &str) -> String {
    let mut page = format!("Usage: {program} [global options] <command> [options]\n");
    for (title, section) in [("Main commands", Section::Main), ("Other commands", Section::Other)] {
        let entries = COMMANDS.iter().filter(|entry| entry.section == section && !entry.name.contains(' '));
        table(&mut page, title, entries.map(|entry| (entry.name.to_owned(), entry.summary.to_owned())));
    }
    let globals = [
        ("-chdir=DIR", "Change to DIR before running the command"),
        ("-root=NAME", "Run the command in that root below the directory, as orogen.toml sets it up"),
        ("-help", "Show this page, or a command's options"),
        ("-version", "The same as the version command"),
    ];
    table(&mut page, "Global options", globals.into_iter().map(|(name, text)| (name.to_owned(), text.to_owned())));
    page
}

pub fn command(program: &str, entry: &Entry, command: &Command) -> String {
    let operands: String = command.get_positionals().map(|arg| format!(" {}", operand(arg))).collect();
    let tail = if entry.is_group() { " <subcommand>" } else { " [options]" };
    let mut page = format!("Usage: {program} [global options] {}{tail}{operands}\n\n", entry.name);
    let about = command.get_long_about().or(command.get_about()).map(ToString::to_string).unwrap_or_default();
    for paragraph in about.split("\n\n") {
        for line in wrap(paragraph, WIDTH - 2) {
            let _ = writeln!(page, "  {line}");
        }
        page.push('\n');
    }
    page.pop();

    let children = children(entry).filter(|(_, child)| child.section != Section::Hidden);
    table(&mut page, "Subcommands", children.map(|(name, child)| (name.to_owned(), child.summary.to_owned())));
    if entry.is_group() {
        return page;
    }
    table(&mut page, "Arguments", command.get_positionals().map(|arg| (operand(arg), description(arg))));
    let flags: Vec<&Arg> = command.get_arguments().filter(|arg| !arg.is_positional() && !arg.is_hide_set()).collect();
    let mut headings = Vec::new();
    for heading in flags.iter().map(|arg| arg.get_help_heading()) {
        if !headings.contains(&heading) {
            headings.push(heading);
        }
    }
    for heading in headings {
        let rows = flags.iter().filter(|arg| arg.get_help_heading() == heading);
        table(&mut page, heading.unwrap_or("Options"), rows.map(|arg| (flag(arg), description(arg))));
    }
    page
}

fn value_name(arg: &Arg) -> &str {
    arg.get_value_names().and_then(<[_]>::first).map_or("VALUE", |name| name.as_str())
}

fn operand(arg: &Arg) -> String {
    let repeat = if matches!(arg.get_action(), clap::ArgAction::Append) { "..." } else { "" };
    if arg.is_required_set() {
        format!("{}{repeat}", value_name(arg))
    } else {
        format!("[{}{repeat}]", value_name(arg))
    }
}

fn flag(arg: &Arg) -> String {
    let name = arg.get_long().unwrap_or_default();
    if !is_switch(arg) {
        format!("-{name}={}", value_name(arg))
    } else if arg.get_default_values().first().is_some_and(|default| default == "true") {
        format!("-{name}=false")
    } else {
        format!("-{name}")
    }
}

fn description(arg: &Arg) -> String {
    let text = arg.get_help().map(ToString::to_string).unwrap_or_default();
    match arg.get_default_values().first() {
        Some(default) if !is_switch(arg) => format!("{text} (default: {})", default.to_string_lossy()),
        _ => text,
    }
}

fn table(page: &mut String, title: &str, rows: impl Iterator<Item = (String, String)>) {
    let rows: Vec<_> = rows.collect();
    let Some(column) = rows.iter().map(|(name, _)| name.len()).max() else { return };
    let _ = writeln!(page, "\n{title}:");
    for (mut name, text) in rows {
        for line in wrap(&text, WIDTH.saturating_sub(column + 4)) {
            let _ = writeln!(page, "  {:column$}  {line}", std::mem::take(&mut name));
        }
    }
}

fn wrap(text: &str, width: usize) -> Vec<String> {
    let mut lines = vec![String::new()];
    for word in text.split_whitespace() {
        match lines.last_mut() {
            Some(line) if line.is_empty() => line.push_str(word),
            Some(line) if line.len() + word.len() < width => line.extend([" ", word]),
            _ => lines.push(word.to_owned()),
        }
    }
    lines
}
