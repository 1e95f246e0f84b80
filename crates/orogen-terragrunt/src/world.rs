//! What an evaluation asks of its caller.

use std::path::Path;

use orogen_host::Env;
use orogen_syntax::Diagnostic;
use orogen_value::Value;

pub trait World {
    /// Asked only for a unit whose outputs something refers to.
    fn outputs(&self, unit_dir: &Path) -> Result<Outputs, Diagnostic>;

    /// Whose credentials `env` has. An error is a clause.
    fn aws_identity(&self, env: &Env) -> Result<AwsIdentity, String>;

    /// The URL that the address of a remote package stands for, with any `git::` before it. An error is a sentence.
    fn full_address(&self, package: &str) -> Result<String, String>;
}

#[derive(Clone)]
pub struct Outputs {
    /// An object, or an unknown.
    pub values: Value,
    /// An output that is not among them is unknown, and no error.
    pub is_incomplete: bool,
}

impl Outputs {
    pub fn unknown() -> Outputs {
        Outputs { values: Value::dynamic(), is_incomplete: true }
    }
}

#[derive(Clone)]
pub struct AwsIdentity {
    pub account: String,
    pub arn: String,
    pub user_id: String,
}
