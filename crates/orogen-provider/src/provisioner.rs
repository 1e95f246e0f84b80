//! What the engine knows of provisioners.

use std::sync::LazyLock;

use orogen_syntax::Diagnostics;
use orogen_value::{Type, Value};

use crate::{Attribute, Block};

/// Runs commands or copies files when an object is created or destroyed. Values go in unmarked.
pub trait Provisioner: Send + Sync {
    fn schema(&self) -> &Block;

    /// Checks a configuration that may hold unknown values.
    fn validate(&self, config: &Value) -> Diagnostics;

    /// Runs to the end, passing each line of output on. `connection` follows [`connection_schema`], or is null.
    /// With `conceal`, the configuration holds secrets and errors quote nothing of it or of the output.
    fn run(&self, config: &Value, connection: &Value, output: &(dyn Fn(&str) + Sync), conceal: bool) -> Diagnostics;

    /// Interrupts every run in flight, and any that starts later.
    fn stop(&self);
}

const TEXT_ARGUMENTS: [&str; 21] = [
    "type",
    "user",
    "password",
    "timeout",
    "script_path",
    "target_platform",
    "private_key",
    "certificate",
    "host_key",
    "agent_identity",
    "proxy_scheme",
    "proxy_host",
    "proxy_user_name",
    "proxy_user_password",
    "bastion_host",
    "bastion_host_key",
    "bastion_user",
    "bastion_password",
    "bastion_private_key",
    "bastion_certificate",
    "cacert",
];

/// The schema of a `connection` block, for all connection types.
pub fn connection_schema() -> &'static Block {
    static SCHEMA: LazyLock<Block> = LazyLock::new(|| {
        let text = TEXT_ARGUMENTS.map(|name| (name, Attribute::optional(Type::String)));
        let ports = ["port", "proxy_port", "bastion_port"].map(|name| (name, Attribute::optional(Type::Number)));
        let flags = ["agent", "https", "insecure", "use_ntlm"].map(|name| (name, Attribute::optional(Type::Bool)));
        Block::of(text.into_iter().chain(ports).chain(flags)).with_attribute("host", Attribute::required(Type::String))
    });
    &SCHEMA
}
