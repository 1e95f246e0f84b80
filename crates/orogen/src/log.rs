//! The debug log that `TF_LOG`, `TF_LOG_CORE`, `TF_LOG_PROVIDER` and `TF_LOG_PATH` control.

use std::fmt::Arguments;
use std::fs::File;
use std::io::Write;
use std::sync::{Arc, OnceLock};

use orogen_plugin::{LogLevel as Level, LogRecord};

use crate::context::variable;
use crate::outcome::{Fallible, OrError};
use crate::process::append_private;

struct Log {
    core: Option<Level>,
    json: bool,
    file: Option<File>,
}

static LOG: OnceLock<Log> = OnceLock::new();

/// Reads the environment and opens the log file. Comes before `-chdir`, which does not move the log.
pub fn start() -> Fallible<()> {
    let general = variable("TF_LOG");
    let core = variable("TF_LOG_CORE").or_else(|| general.clone()).as_deref().and_then(parse_level);
    if core.is_none() && Level::for_providers(&crate::context::process_env()).is_none() {
        return Ok(());
    }
    let open = |path: String| append_private(path.as_ref()).or_error(format!("Cannot open the log file {path}"));
    let file = variable("TF_LOG_PATH").map(open).transpose()?;
    let json = general.is_some_and(|text| text.eq_ignore_ascii_case("json"));
    LOG.get_or_init(|| Log { core, json, file });
    Ok(())
}

/// Where plugins' logs go, if they are wanted.
pub fn for_providers() -> Option<orogen_plugin::Log> {
    let log = LOG.get()?;
    let sink = |record: &LogRecord| {
        log.write(record.level, &format!("provider.{}", record.provider.name), format_args!("{}", record.message));
    };
    Some(orogen_plugin::Log { level: Level::for_providers(&crate::context::process_env())?, sink: Arc::new(sink) })
}

/// Any word but a level or `off` means everything, so `TF_LOG=1` works.
fn parse_level(text: &str) -> Option<Level> {
    let levels = [Level::Error, Level::Warn, Level::Info, Level::Debug];
    let named = levels.into_iter().find(|level| text.eq_ignore_ascii_case(level.name()));
    (!text.eq_ignore_ascii_case("off")).then(|| named.unwrap_or(Level::Trace))
}

pub fn warn(message: Arguments) {
    core(Level::Warn, message);
}

pub fn info(message: Arguments) {
    core(Level::Info, message);
}

pub fn debug(message: Arguments) {
    core(Level::Debug, message);
}

fn core(level: Level, message: Arguments) {
    if let Some(log) = LOG.get().filter(|log| log.core.is_some_and(|least| least <= level)) {
        log.write(level, "orogen", message);
    }
}

impl Log {
    fn write(&self, level: Level, module: &str, message: Arguments) {
        let now = format!("{:.3}", jiff::Timestamp::now());
        let line = if self.json {
            let (level, message) = (level.name().to_lowercase(), message.to_string());
            format!(
                "{}\n",
                serde_json::json!({"@level": level, "@message": message, "@module": module, "@timestamp": now})
            )
        } else {
            format!("{now} {:7} {module}: {message}\n", format!("[{}]", level.name()))
        };
        // A log that cannot be written must not stop an apply.
        let _ = match self.file.as_ref() {
            Some(mut file) => file.write_all(line.as_bytes()),
            None => std::io::stderr().write_all(line.as_bytes()),
        };
    }
}
