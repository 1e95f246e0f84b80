//! What a plugin prints: passed to the log, and remembered in case it dies.

use std::collections::VecDeque;
use std::sync::{Mutex, MutexGuard, PoisonError};

use orogen_addr::ProviderSource;
use tokio::io::{AsyncBufRead, AsyncBufReadExt, AsyncRead, AsyncReadExt, BufReader};

use crate::log::{self, Log, LogLevel, LogRecord};

const KEPT_LINES: usize = 60;
const LONGEST_LINE: u64 = 1 << 20;
const LONGEST_KEPT_LINE: usize = 1000;

pub(crate) struct Output {
    provider: ProviderSource,
    log: Option<Log>,
    tail: Mutex<Tail>,
}

#[derive(Default)]
struct Tail {
    lines: VecDeque<String>,
    /// A Go panic has begun. Its first lines are the ones that explain it.
    panicking: bool,
}

impl Output {
    pub fn new(provider: ProviderSource, log: Option<Log>) -> Self {
        Self { provider, log, tail: Mutex::default() }
    }

    /// Takes in a stream until it ends.
    pub async fn drain(&self, stream: impl AsyncRead + Unpin) {
        let mut reader = BufReader::with_capacity(1 << 16, stream);
        let mut continued = None;
        while let Some(line) = read_line(&mut reader).await {
            let level = self.accept(&line, continued);
            // A message of several lines comes in one write, with a level on the first line alone.
            continued = if reader.buffer().is_empty() { None } else { level };
        }
    }

    /// Takes in text that came in one piece.
    pub fn accept_text(&self, text: &str) {
        text.lines().fold(None, |continued, line| self.accept(line, continued));
    }

    /// The last lines that were not logs. Logs are left out because they may hold secrets.
    pub fn last_lines(&self) -> String {
        self.tail().lines.iter().map(String::as_str).collect::<Vec<_>>().join("\n").trim().to_owned()
    }

    /// Gives the level of the plain log message that the line belongs to, if it does.
    fn accept(&self, line: &str, continued: Option<LogLevel>) -> Option<LogLevel> {
        if log::is_structured(line) {
            if self.log.is_some()
                && let Some((level, message)) = log::parse_structured(line)
            {
                self.emit(level, &message);
            }
            return None;
        }
        let panics = ["panic: ", "fatal error: "].iter().any(|start| line.starts_with(start));
        let logged = match (log::parse_labelled(line), continued) {
            (None, Some(level)) if !panics => Some((level, line)),
            (labelled, _) => labelled,
        };
        if let Some((level, message)) = logged {
            self.emit(level, message);
            return Some(level);
        }
        let panicking = self.tail().keep(line, panics);
        self.emit(if panicking { LogLevel::Error } else { LogLevel::Debug }, line);
        None
    }

    fn emit(&self, level: LogLevel, message: &str) {
        if let Some(log) = self.log.as_ref().filter(|log| level >= log.level) {
            (log.sink)(&LogRecord { provider: &self.provider, level, message });
        }
    }

    fn tail(&self) -> MutexGuard<'_, Tail> {
        self.tail.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Tail {
    fn keep(&mut self, line: &str, panics: bool) -> bool {
        if panics && !self.panicking {
            *self = Self { lines: VecDeque::new(), panicking: true };
        }
        if self.lines.len() == KEPT_LINES && !self.panicking {
            self.lines.pop_front();
        }
        if self.lines.len() < KEPT_LINES {
            self.lines.push_back(line.chars().take(LONGEST_KEPT_LINE).collect());
        }
        self.panicking
    }
}

/// The next line without its ending, or `None` at the end of the stream.
pub(crate) async fn read_line(reader: &mut (impl AsyncBufRead + Unpin)) -> Option<String> {
    let mut line = Vec::new();
    let length = reader.take(LONGEST_LINE).read_until(b'\n', &mut line).await.ok()?;
    (length > 0).then(|| String::from_utf8_lossy(line.trim_ascii_end()).into_owned())
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use super::*;

    #[test]
    fn logs_reach_the_sink_but_not_the_crash_report() {
        let seen = Arc::new(Mutex::new(Vec::new()));
        let records = seen.clone();
        let sink = Arc::new(move |record: &LogRecord| records.lock().unwrap().push(record.to_string()));
        let output = Output::new(ProviderSource::builtin_terraform(), Some(Log { level: LogLevel::Info, sink }));
        output.accept_text(
            "plain\n{\"@level\":\"warn\",\"@message\":\"slow\",\"n\":1}\n2024/01/02 15:04:05 [DEBUG] request\nsecret",
        );
        assert_eq!(output.last_lines(), "plain");
        assert_eq!(*seen.lock().unwrap(), ["[WARN] provider.terraform: slow n=1"]);
    }

    #[test]
    fn the_start_of_a_long_panic_is_kept() {
        let output = Output::new(ProviderSource::builtin_terraform(), None);
        output.accept_text(&format!("before\n[DEBUG] x\npanic: oops\n{}", "frame\n".repeat(500)));
        assert!(output.last_lines().starts_with("panic: oops\nframe"));
        assert_eq!(output.last_lines().lines().count(), KEPT_LINES);
    }
}
