//! Providers' logs: how they are asked for, and how their lines are read.

use std::fmt;
use std::sync::Arc;

use orogen_addr::ProviderSource;
use orogen_host::Env;
use serde_json::{Map, Value};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum LogLevel {
    Trace,
    Debug,
    Info,
    Warn,
    Error,
}

impl LogLevel {
    const ALL: [Self; 5] = [Self::Trace, Self::Debug, Self::Info, Self::Warn, Self::Error];

    /// The level that `variable`, or else `TF_LOG`, asks for. Any word but a level or `off` means everything.
    pub fn from_env(env: &Env, variable: &str) -> Option<Self> {
        let asked = env.var(variable).or(env.var("TF_LOG"))?;
        (!asked.eq_ignore_ascii_case("off")).then(|| Self::parse(asked).unwrap_or(Self::Trace))
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Trace => "TRACE",
            Self::Debug => "DEBUG",
            Self::Info => "INFO",
            Self::Warn => "WARN",
            Self::Error => "ERROR",
        }
    }

    fn parse(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|level| level.name().eq_ignore_ascii_case(name))
    }
}

/// Where providers' logs go.
#[derive(Clone)]
pub struct Log {
    /// The least level that is wanted.
    pub level: LogLevel,
    /// Called on the I/O thread, so it must not call a provider.
    pub sink: Arc<dyn Fn(&LogRecord) + Send + Sync>,
}

/// One line of a provider's log. It is displayed as `[LEVEL] provider.NAME: message`.
pub struct LogRecord<'a> {
    pub provider: &'a ProviderSource,
    pub level: LogLevel,
    pub message: &'a str,
}

impl fmt::Display for LogRecord<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "[{}] provider.{}: {}", self.level.name(), self.provider.name, self.message)
    }
}

/// The variables that set the level of each logger in the plugin SDKs. Left alone, they format every
/// trace message and expect the client to throw it away.
pub(crate) fn environment(provider: &ProviderSource, log: Option<&Log>) -> [(String, String); 2] {
    let level = log.map_or("OFF", |log| log.level.name());
    let own = format!("TF_LOG_PROVIDER_{}", provider.name.to_uppercase().replace('-', "_"));
    ["TF_LOG_SDK".to_owned(), own].map(|name| (name, level.to_owned()))
}

/// Whether a line is one of the SDKs' structured records.
pub(crate) fn is_structured(line: &str) -> bool {
    line.starts_with("{\"@")
}

/// The level and text of a structured record.
pub(crate) fn parse_structured(line: &str) -> Option<(LogLevel, String)> {
    let fields: Map<String, Value> = serde_json::from_str(line).ok()?;
    let level = LogLevel::parse(fields.get("@level")?.as_str()?)?;
    let details = fields.iter().filter(|(key, _)| !key.starts_with('@')).map(|(key, value)| format!(" {key}={value}"));
    Some((level, fields.get("@message")?.as_str()?.to_owned() + &details.collect::<String>()))
}

/// The level of a line such as `2024/01/02 15:04:05 [DEBUG] text`, and the text.
pub(crate) fn parse_labelled(line: &str) -> Option<(LogLevel, &str)> {
    let after_time = line.trim_start_matches(|c: char| c.is_ascii_digit() || " /:.-+TZ".contains(c));
    let (label, text) = after_time.strip_prefix('[')?.split_once(']')?;
    Some((LogLevel::parse(label)?, text.trim_start()))
}
