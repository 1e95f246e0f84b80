//! Everything that a command says or asks: text for people, the `-json` stream, diagnostics and prompts.

mod flags;
mod frontend;
mod install;
mod observer;
mod output;
mod prompt;
mod roots;
mod timings;

use std::fmt::Display;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};

use anstream::{AutoStream, ColorChoice};
use anstyle::AnsiColor;
use orogen_addr::Dialect;
use orogen_host::{Cancel, Env, create_private};
use orogen_project::data_dir;
use orogen_render::{Grouping, Stream, Style};
use orogen_syntax::{Code, Diagnostic, Diagnostics};

use crate::go_flags::parse_bool;
use crate::identity::Identity;
use crate::outcome::{Exit, Fallible, OrError, Outcome, error};
use crate::process::signals;
use flags::Deprecations;
pub use flags::{DisplayFlags, JsonFlags};
pub use install::InstallProgress;
pub use output::Output;
pub use roots::RootsView;

pub const BOLD: anstyle::Style = anstyle::Style::new().bold();
pub const SUCCESS: anstyle::Style = AnsiColor::Green.on_default().bold();

pub struct Ui {
    style: Style,
    /// Known once the root is open.
    dialect: OnceLock<Dialect>,
    /// Raised by the first signal after [`Ui::catch_signals`].
    pub cancel: Cancel,
    /// `TF_IN_AUTOMATION`: nobody will type the next command, so none is suggested.
    pub in_automation: bool,
    /// The root module's directory, where `-json-into` starts from.
    dir: PathBuf,
    /// As the names of the files of downloaded modules start.
    data_dir: PathBuf,
    color_on_stderr: bool,
    grouping: Grouping,
    deprecations: Deprecations,
    stdout: Output,
    stream: Mutex<Option<(Stream<Output>, Output)>>,
    /// Shown with the next report, so that repeats are shown once.
    warnings: Mutex<Diagnostics>,
    timed: OnceLock<timings::Timed>,
    /// By root: how its last apply went.
    accounts: Mutex<std::collections::BTreeMap<String, orogen_render::Fates>>,
    /// `-json`: standard output carries the stream, and no text.
    json_only: AtomicBool,
    /// Standard output carries a document, so warnings go to standard error.
    data_only: AtomicBool,
    input: AtomicBool,
}

impl Ui {
    /// For what is said before the command line is understood: help pages, and its mistakes.
    pub fn plain() -> Ui {
        Ui {
            style: Style { color: false, ..Style::default() },
            dialect: OnceLock::new(),
            cancel: Cancel::default(),
            in_automation: false,
            dir: PathBuf::new(),
            data_dir: PathBuf::new(),
            color_on_stderr: false,
            grouping: Grouping::default(),
            deprecations: Deprecations::All,
            stdout: Output::new(io::stdout()),
            stream: Mutex::default(),
            warnings: Mutex::default(),
            timed: OnceLock::new(),
            accounts: Mutex::default(),
            json_only: AtomicBool::new(false),
            data_only: AtomicBool::new(false),
            input: AtomicBool::new(false),
        }
    }

    pub fn new(env: &Env, identity: Identity, flags: DisplayFlags) -> Ui {
        let allows_input = env.var("TF_INPUT").and_then(|text| parse_bool(text).ok()).unwrap_or(true);
        Ui {
            style: Style {
                color: !flags.no_color && AutoStream::auto(io::stdout()).current_choice() != ColorChoice::Never,
                product: identity.product(),
                program: identity.program(),
                show_sensitive: flags.show_sensitive,
                concise: flags.concise,
                ..Style::default()
            },
            in_automation: env.var("TF_IN_AUTOMATION").is_some(),
            dir: env.dir().to_owned(),
            data_dir: data_dir(env),
            color_on_stderr: !flags.no_color && AutoStream::auto(io::stderr()).current_choice() != ColorChoice::Never,
            grouping: Grouping {
                compact_warnings: flags.compact_warnings,
                consolidate_warnings: flags.consolidate_warnings,
                consolidate_errors: flags.consolidate_errors,
            },
            deprecations: flags.deprecation,
            input: AtomicBool::new(allows_input),
            ..Ui::plain()
        }
    }

    /// How text on standard output looks.
    pub fn style(&self) -> Style {
        Style { dialect: self.dialect.get().copied().unwrap_or_default(), ..self.style }
    }

    /// The first call decides.
    pub fn use_dialect(&self, dialect: Dialect) {
        self.dialect.get_or_init(|| dialect);
    }

    /// Starts the stream of JSON messages, if the flags ask for one.
    pub fn start_json(&self, flags: &JsonFlags, dialect: Dialect) -> Fallible<()> {
        let Some(output) = self.json_destination(flags.json, flags.json_into.as_deref())? else { return Ok(()) };
        self.json_only.store(flags.json, Relaxed);
        self.allow_input(!flags.json);
        let mut stream = Stream::new(output.clone(), dialect, self.style.product);
        stream.version();
        *locked(&self.stream) = Some((stream, output));
        Ok(())
    }

    /// Where `-json` or `-json-into` sends JSON.
    pub fn json_destination(&self, json: bool, file: Option<&Path>) -> Fallible<Option<Output>> {
        match (file, json) {
            (None, _) => Ok(json.then(|| self.data())),
            (Some(_), true) => Err(error("Incompatible options", "Give either -json or -json-into.")),
            (Some(path), false) => {
                let file = create_private(&self.dir.join(path));
                file.map(|file| Some(Output::new(file))).or_error(format!("Cannot create {}", path.display()))
            }
        }
    }

    /// Whether text is wanted. Saves rendering a large view under `-json`.
    pub fn shows_text(&self) -> bool {
        !self.json_only.load(Relaxed)
    }

    /// Text for people, as it is. Dropped under `-json`.
    pub fn print(&self, text: impl AsRef<str>) {
        if self.shows_text() {
            self.stdout.put(text.as_ref());
        }
    }

    pub fn line(&self, text: impl Display) {
        self.print(format!("{text}\n"));
    }

    /// A line of text, which is also a message in the JSON stream.
    pub fn say(&self, text: impl Display) {
        let text = text.to_string();
        self.line(&text);
        self.json(|stream| stream.log(&text));
    }

    /// The same as a paragraph in the style of [`SUCCESS`].
    pub fn say_success(&self, text: &str) {
        self.line(format_args!("\n{}", self.paint(SUCCESS, text)));
        self.json(|stream| stream.log(text));
    }

    /// `text` in a style such as [`BOLD`], if colour is on.
    pub fn paint(&self, style: anstyle::Style, text: impl Display) -> String {
        if self.style.color { format!("{style}{text}{style:#}") } else { text.to_string() }
    }

    /// Writes to the JSON stream, if there is one.
    pub fn json(&self, write: impl FnOnce(&mut Stream<Output>)) {
        if let Some((stream, _)) = locked(&self.stream).as_mut() {
            write(stream);
        }
    }

    /// Standard output, for a document that a program will read. Warnings then go to standard error.
    pub fn data(&self) -> Output {
        self.data_only.store(true, Relaxed);
        self.stdout.clone()
    }

    /// Output is buffered: call this before anything slow.
    pub fn flush(&self) {
        self.json(Stream::flush);
        self.stdout.send();
    }

    /// Keeps a warning for the next report, or for the end of the command.
    pub fn warn(&self, warning: Diagnostic) {
        locked(&self.warnings).push(warning);
    }

    /// Fails if there are errors, and otherwise keeps the warnings as [`Ui::warn`] does.
    pub fn check(&self, diagnostics: Diagnostics) -> Fallible<()> {
        if diagnostics.has_errors() {
            return Err(diagnostics);
        }
        locked(&self.warnings).extend(diagnostics);
        Ok(())
    }

    /// The kept warnings together with `diagnostics`, for a command that shows them in a form of its own.
    pub fn with_warnings(&self, diagnostics: Diagnostics) -> Diagnostics {
        let mut all = std::mem::take(&mut *locked(&self.warnings));
        all.extend(diagnostics);
        all.retain(|diagnostic| !self.hides(diagnostic));
        all.finish()
    }

    /// Shows `diagnostics` now, with the kept warnings.
    pub fn report(&self, diagnostics: Diagnostics) {
        let all = self.with_warnings(diagnostics);
        if all.is_empty() {
            return;
        }
        self.json(|stream| stream.diagnostics(&all));
        self.report_as_text(&all);
    }

    /// Shows `all` to people, for a command that writes its own JSON messages about them.
    pub fn report_as_text(&self, all: &Diagnostics) {
        if !self.shows_text() {
            return self.flush();
        }
        let text = |color| orogen_render::diagnostics_text(all, &Style { color, ..self.style }, self.grouping);
        let mut for_stderr = text(self.color_on_stderr);
        if !self.data_only.load(Relaxed) {
            self.print(if self.style.color == self.color_on_stderr {
                for_stderr.warnings
            } else {
                text(self.style.color).warnings
            });
            for_stderr.warnings = String::new();
        }
        self.flush();
        to_stderr(&(for_stderr.warnings + &for_stderr.errors));
    }

    /// Remote modules are the ones that `init` puts under the data directory.
    fn hides(&self, diagnostic: &Diagnostic) -> bool {
        let is_deprecation = !diagnostic.is_error() && diagnostic.code == Some(Code::ModuleDeprecation);
        // Among many roots, a file's name starts with its root's directory.
        let is_installed = |file: &Path| file.ancestors().any(|dir| dir.ends_with(&self.data_dir));
        let is_remote = || diagnostic.span.as_ref().is_some_and(|span| is_installed(Path::new(&span.file.name)));
        match self.deprecations {
            Deprecations::All => false,
            Deprecations::Local => is_deprecation && is_remote(),
            Deprecations::None => is_deprecation,
        }
    }

    /// While the guard lives, the first signal raises [`Ui::cancel`] instead of ending the process.
    pub fn catch_signals(&self) -> signals::Interruptible {
        let cancel = self.cancel.clone();
        signals::on_interrupt(move || {
            cancel.raise();
            to_stderr("\nInterrupt received. Waiting for running operations; interrupt again to exit at once.\n");
        })
    }

    /// Shows what is left to show. Output that could not be written fails the command.
    pub fn finish(&self, outcome: Outcome) -> Exit {
        self.report_timings();
        let (status, errors) = match outcome {
            Ok(status) => (status, Diagnostics::new()),
            Err(errors) => (Exit::FAILURE, errors),
        };
        let has_failed = errors.has_errors();
        self.report(errors);
        if has_failed {
            self.give_account("");
        }
        self.flush();
        let stream = locked(&self.stream).take().map_or(Ok(()), |(_, output)| output.close());
        match stream.and(self.stdout.close()) {
            Ok(()) => status,
            Err(cause) => {
                to_stderr(&format!("\nError: Cannot write the output\n\n{cause}\n"));
                Exit::FAILURE
            }
        }
    }
}

pub fn to_stderr(text: &str) {
    // There is nowhere left to report this failure.
    let _ = io::Write::write_all(&mut io::stderr(), text.as_bytes());
}

fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
