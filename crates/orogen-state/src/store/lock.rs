use std::fmt;
use std::time::{Duration, Instant};

use jiff::Timestamp;
use orogen_addr::Dialect;
use orogen_host::Env;
use serde::{Deserialize, Serialize};

use crate::{Error, Result};

const FIRST_RETRY: Duration = Duration::from_millis(50);
const SLOWEST_RETRY: Duration = Duration::from_secs(2);

/// Who holds a lock, in the JSON that OpenTofu and Terraform read and write.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "PascalCase", default)]
pub struct LockInfo {
    #[serde(rename = "ID")]
    pub id: String,
    /// Such as `OperationTypeApply`.
    pub operation: String,
    pub info: String,
    /// `user@host`
    pub who: String,
    pub version: String,
    /// RFC 3339
    pub created: String,
    /// The store fills this in.
    pub path: String,
}

impl LockInfo {
    pub fn new(env: &Env, operation: &str, dialect: Dialect) -> Self {
        Self {
            id: uuid::Uuid::new_v4().to_string(),
            operation: operation.to_owned(),
            info: concat!("Orogen ", env!("CARGO_PKG_VERSION")).to_owned(),
            who: crate::disk::user_at_host(env),
            version: dialect.release().to_string(),
            created: Timestamp::now().to_string(),
            path: String::new(),
        }
    }

    /// A copy that names the locked state.
    pub fn for_path(&self, path: impl Into<String>) -> Self {
        Self { path: path.into(), ..self.clone() }
    }

    pub fn from_json(bytes: &[u8]) -> Option<Self> {
        serde_json::from_slice(bytes).ok()
    }

    pub fn to_json(&self) -> Vec<u8> {
        // A struct of strings always encodes.
        serde_json::to_vec(self).unwrap_or_default()
    }
}

/// Scripts read the ID from these lines.
impl fmt::Display for LockInfo {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Lock Info:")?;
        let fields = [
            ("ID:", &self.id),
            ("Path:", &self.path),
            ("Operation:", &self.operation),
            ("Who:", &self.who),
            ("Version:", &self.version),
            ("Created:", &self.created),
            ("Info:", &self.info),
        ];
        fields.iter().try_for_each(|(label, text)| write!(f, "\n  {label:<10} {}", text.replace(char::is_control, " ")))
    }
}

/// How to take a lock.
pub struct LockRequest<'a> {
    /// What others are told that we are doing.
    pub operation: &'a str,
    /// How long to keep trying.
    pub timeout: Duration,
    /// Asked before each wait; `false` gives up, as after an interrupt.
    pub keep_waiting: &'a dyn Fn() -> bool,
}

impl<'a> LockRequest<'a> {
    pub fn new(operation: &'a str, timeout: Duration) -> Self {
        Self { operation, timeout, keep_waiting: &|| true }
    }

    pub(crate) fn acquire(
        &self,
        env: &Env,
        dialect: Dialect,
        mut attempt: impl FnMut(LockInfo) -> Result<()>,
    ) -> Result<()> {
        let started = Instant::now();
        let mut pause = FIRST_RETRY;
        loop {
            let outcome = attempt(LockInfo::new(env, self.operation, dialect));
            let left = self.timeout.saturating_sub(started.elapsed());
            if !matches!(outcome, Err(Error::Locked(_))) || left.is_zero() || !(self.keep_waiting)() {
                return outcome;
            }
            // The jitter keeps many waiters from retrying in step.
            std::thread::sleep(pause.mul_f64(0.5 + fastrand::f64() / 2.0).min(left));
            pause = SLOWEST_RETRY.min(pause * 2);
        }
    }
}
