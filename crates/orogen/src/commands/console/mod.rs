//! `orogen console`

mod completion;

use std::io::{self, BufRead, BufReader, IsTerminal};
use std::sync::Arc;

use clap::Args;
use encoding_rs_io::DecodeReaderBytesBuilder;
use orogen_addr::{Dialect, ModuleInstance};
use orogen_expr::Scope;
use orogen_project::RootOptions;
use orogen_syntax::{SourceFile, parse_expression};
use rustyline::error::ReadlineError;

use self::completion::Names;
use crate::command::Run;
use crate::context::Context;
use crate::flags::{LockFlags, StateFlag, VariableFlags};
use crate::outcome::{Exit, Fallible, OrError, Outcome};
use crate::ui::{JsonFlags, Ui};

const HELP: &str = "Type an expression to see its value, such as var.region or cidrsubnet(\"10.0.0.0/16\", 8, 2).
An open bracket or a final backslash continues it on the next line. Tab completes names.
With -scope=module.NAME, the console looks inside that module. Type exit or press Control-D to leave.";

/// Evaluates expressions against the configuration and the state, and changes neither.
///
/// On a terminal it has line editing, history and completion. Otherwise it reads standard input, and stops at the first error.
#[derive(Args)]
pub struct Console {
    /// Make a plan first, and give resources their planned values
    #[arg(long)]
    plan: bool,
    /// Evaluate in this module instance instead of the root module
    #[arg(long, value_name = "ADDRESS")]
    scope: Option<String>,
    #[command(flatten)]
    state: StateFlag,
    #[command(flatten)]
    variables: VariableFlags,
    #[command(flatten)]
    lock: LockFlags,
    #[command(flatten)]
    json: JsonFlags,
}

impl Run for Console {
    fn run(self, context: &Context) -> Outcome {
        let ui = &context.ui;
        let module: ModuleInstance = self.scope.unwrap_or_default().parse().or_error("Invalid -scope address")?;
        let root =
            context.open(RootOptions { state: self.state.paths(), ..self.lock.added_to(self.variables.options()) })?;
        let interactive = io::stdin().is_terminal();
        ui.start_json(&self.json, root.dialect())?;
        ui.allow_input(interactive);
        // Terraform prints only the last result of piped input, and scripts rely on that.
        let last_only = root.dialect() == Dialect::Terraform;
        let config = root.config()?;
        let declared = config.find(&module.path()).map(|id| &*config.modules[id].module);
        let (result, diagnostics) = root.with_scope(&module, self.plan, |scope| {
            if interactive { converse(ui, Names { scope, module: declared }) } else { read_piped(ui, scope, last_only) }
        })?;
        // A value that failed is unknown in the console, and spoils no other.
        ui.data();
        ui.report(diagnostics);
        result.map(|()| Exit::SUCCESS)
    }
}

fn read_piped(ui: &Ui, scope: &dyn Scope, last_only: bool) -> Fallible<()> {
    let (mut entry, mut last) = (Entry::default(), None);
    let input = DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(io::stdin());
    let mut lines = BufReader::new(input).lines();
    loop {
        let text = match lines.next() {
            Some(line) => entry.add(&line.or_error("Cannot read standard input")?),
            None if entry.is_empty() => break,
            None => Some(std::mem::take(&mut entry.text)),
        };
        let Some(text) = text else { continue };
        let Some(result) = answer(&text, scope)? else { break };
        if last_only { last = Some(result) } else { show(ui, &result) }
    }
    last.inspect(|result| show(ui, result));
    Ok(())
}

fn converse(ui: &Ui, names: Names<'_>) -> Fallible<()> {
    let settings = rustyline::Config::builder().completion_type(rustyline::CompletionType::List).build();
    let editor = rustyline::Editor::<_, rustyline::history::DefaultHistory>::with_config(settings);
    let (mut editor, scope) = (editor.or_error("Cannot use the terminal")?, names.scope);
    editor.set_helper(Some(names));
    let mut entry = Entry::default();
    loop {
        let line = match editor.readline(if entry.is_empty() { "> " } else { ". " }) {
            Ok(line) => line,
            Err(ReadlineError::Interrupted) if !entry.is_empty() => {
                entry = Entry::default();
                continue;
            }
            Err(ReadlineError::Interrupted | ReadlineError::Eof) => return Ok(()),
            Err(cause) => return Err(cause).or_error("Cannot read from the terminal"),
        };
        let Some(text) = entry.add(&line) else { continue };
        editor.add_history_entry(text.trim_end()).or_error("Cannot keep the history")?;
        match answer(&text, scope) {
            Ok(Some(result)) => show(ui, &result),
            Ok(None) => return Ok(()),
            Err(errors) => ui.report(errors),
        }
    }
}

fn show(ui: &Ui, result: &str) {
    ui.say(result);
    ui.flush();
}

/// `None` asks to leave.
fn answer(text: &str, scope: &dyn Scope) -> Fallible<Option<String>> {
    Ok(match text.trim() {
        "exit" => None,
        "help" => Some(HELP.into()),
        "" => Some(String::new()),
        _ => Some(orogen_expr::console_format(&orogen_expr::evaluate(&parse_expression(&source(text))?, scope)?)),
    })
}

fn source(text: &str) -> Arc<SourceFile> {
    SourceFile::new("<console-input>", text)
}

/// The lines of one expression so far.
#[derive(Default)]
struct Entry {
    text: String,
    open_brackets: isize,
}

impl Entry {
    fn is_empty(&self) -> bool {
        self.text.is_empty()
    }

    /// The whole expression, if `line` completes it.
    fn add(&mut self, line: &str) -> Option<String> {
        let continued = line.strip_suffix('\\');
        self.text += continued.unwrap_or(line);
        self.open_brackets += bracket_balance(line);
        if continued.is_some() {
            return None;
        }
        if self.open_brackets > 0 && parse_expression(&source(&self.text)).is_err() {
            self.text.push('\n');
            return None;
        }
        Some(std::mem::take(self).text)
    }
}

fn bracket_balance(line: &str) -> isize {
    let (mut balance, mut quoted, mut letters) = (0, false, line.chars());
    while let Some(letter) = letters.next() {
        match letter {
            '\\' => drop(letters.next()),
            '"' => quoted = !quoted,
            _ if quoted => {}
            '#' => break,
            '(' | '[' | '{' => balance += 1,
            ')' | ']' | '}' => balance -= 1,
            _ => {}
        }
    }
    balance
}
