//! The debug log that `TF_LOG`, `TF_LOG_CORE`, `TF_LOG_PROVIDER` and `TF_LOG_PATH` control.

use std::fmt::Arguments;
use std::fs::File;
use std::io::Write;
use std::sync::Arc;

use orogen_host::{Env, append_private};
use orogen_plugin::{LogLevel as Level, LogRecord};

use crate::error::{Fallible, OrError};

/// The debug log. The default writes nothing, and clones write to the same place.
#[derive(Clone, Default)]
pub struct Log {
    core: Option<Level>,
    providers: Option<Level>,
    json: bool,
    /// `None` is standard error.
    file: Option<Arc<File>>,
}

impl Log {
    /// Opens the log that the variables ask for.
    pub fn open(env: &Env) -> Fallible<Log> {
        let (core, providers) = (Level::from_env(env, "TF_LOG_CORE"), Level::from_env(env, "TF_LOG_PROVIDER"));
        if core.is_none() && providers.is_none() {
            return Ok(Log::default());
        }
        let file = match env.var("TF_LOG_PATH") {
            Some(path) => Some(append_private(&env.path(path)).or_error(format!("Cannot open the log file {path}"))?),
            None => None,
        };
        let json = env.var("TF_LOG").is_some_and(|text| text.eq_ignore_ascii_case("json"));
        Ok(Log { core, providers, json, file: file.map(Arc::new) })
    }

    pub fn warn(&self, message: Arguments) {
        self.core(Level::Warn, message);
    }

    pub fn info(&self, message: Arguments) {
        self.core(Level::Info, message);
    }

    pub fn debug(&self, message: Arguments) {
        self.core(Level::Debug, message);
    }

    /// Where plugins' logs go, if they are wanted.
    pub(crate) fn for_providers(&self) -> Option<orogen_plugin::Log> {
        let log = self.clone();
        let sink = move |record: &LogRecord| {
            let module = format!("provider.{}", record.provider.name);
            log.write(record.level, &module, format_args!("{}", record.message));
        };
        Some(orogen_plugin::Log { level: self.providers?, sink: Arc::new(sink) })
    }

    fn core(&self, level: Level, message: Arguments) {
        if self.core.is_some_and(|least| least <= level) {
            self.write(level, "orogen", message);
        }
    }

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
        let _ = match self.file.as_deref() {
            Some(mut file) => file.write_all(line.as_bytes()),
            None => std::io::stderr().write_all(line.as_bytes()),
        };
    }
}
