//! Why a provisioner failed, told in two parts so that one can be withheld.

use std::fmt::Display;

pub(crate) type Result<T> = std::result::Result<T, Failure>;

#[derive(Debug)]
pub(crate) struct Failure {
    /// What went wrong. It quotes nothing of the configuration or of any output.
    pub what: String,
    /// The particulars, which may hold secrets.
    pub detail: String,
}

impl Failure {
    pub fn new(what: impl Into<String>) -> Self {
        Self { what: what.into(), detail: String::new() }
    }

    pub fn with(self, detail: impl Display) -> Self {
        Self { detail: detail.to_string(), ..self }
    }

    pub fn message(&self, conceal: bool) -> String {
        match (self.detail.is_empty(), conceal) {
            (true, _) => format!("{}.", self.what),
            (false, true) => {
                format!("{}. The details are hidden, as the configuration holds sensitive values.", self.what)
            }
            (false, false) => format!("{}: {}", self.what, self.detail),
        }
    }
}

pub(crate) trait Context<T> {
    /// Says what went wrong, keeping the error as the detail.
    fn context(self, what: &str) -> Result<T>;
}

impl<T, E: Display> Context<T> for std::result::Result<T, E> {
    fn context(self, what: &str) -> Result<T> {
        self.map_err(|error| Failure::new(what).with(error))
    }
}
