//! The `connection` block, checked and with its defaults filled in.

use std::sync::Arc;
use std::time::Duration;

use jiff::SignedDuration;
use orogen_host::Env;
use orogen_value::Value;
use russh::Preferred;
use russh::keys::{Certificate, PrivateKey, PublicKey, decode_secret_key};

use super::proxy::{Proxy, Scheme};
use super::{Platform, agent};
use crate::failure::{Failure, Result};
use crate::runner::{Job, text};

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(300);
const PRIVATE_KEY: &str = "the contents of an Ed25519, ECDSA or RSA private key with no passphrase";

pub struct Settings<'a> {
    pub(super) target: Hop<'a>,
    pub(super) bastion: Option<Hop<'a>>,
    pub(super) proxy: Option<Proxy<'a>>,
    pub(super) timeout: Duration,
    pub platform: Platform,
    pub script_path: &'a str,
}

/// One SSH server, and how to log in to it.
#[derive(Clone)]
pub(super) struct Hop<'a> {
    /// Where the agent and `agent_identity` are found.
    pub env: &'a Env,
    pub host: &'a str,
    pub port: u16,
    pub user: &'a str,
    pub password: Option<&'a str>,
    pub private_key: Option<Arc<PrivateKey>>,
    pub certificate: Option<Certificate>,
    /// The server's key, or the key of the authority that signed it.
    pub host_key: Option<PublicKey>,
    pub agent: bool,
    pub agent_identity: Option<&'a str>,
}

/// The arguments of a connection. An empty string counts as unset, as modules often pass one.
#[derive(Clone, Copy)]
struct Arguments<'a>(&'a Value);

impl<'a> Arguments<'a> {
    fn text(self, name: &str) -> Option<&'a str> {
        text(self.0, name).filter(|text| !text.is_empty())
    }

    fn host(self, name: &str) -> Result<Option<&'a str>> {
        match self.text(name) {
            Some(host) if host.contains(|c: char| c.is_whitespace() || c.is_control()) => {
                Err(invalid(name, "a host name or an address"))
            }
            host => Ok(host.map(|host| host.trim_matches(['[', ']']))),
        }
    }

    fn port(self, name: &str) -> Result<Option<u16>> {
        let Some(port) = self.0.get(name).filter(|port| !port.is_null() && port.as_i64() != Some(0)) else {
            return Ok(None);
        };
        port.as_i64().and_then(|port| port.try_into().ok()).map(Some).ok_or_else(|| invalid(name, "from 1 to 65535"))
    }

    /// Parses key material. The error never quotes it.
    fn parsed<T>(self, name: &str, expected: &str, parse: impl FnOnce(&str) -> Option<T>) -> Result<Option<T>> {
        self.text(name).map(|text| parse(text.trim()).ok_or_else(|| invalid(name, expected))).transpose()
    }

    /// Overrides `defaults` with the arguments whose names start with `prefix`.
    fn hop(self, prefix: &str, defaults: Hop<'a>) -> Result<Hop<'a>> {
        let name = |argument| format!("{prefix}{argument}");
        let private_key = self.parsed(&name("private_key"), PRIVATE_KEY, |text| {
            decode_secret_key(text, None)
                .ok()
                .filter(|key| Preferred::DEFAULT.key.contains(&key.algorithm()))
                .map(Arc::new)
        })?;
        let certificate =
            self.parsed(&name("certificate"), "the contents of an OpenSSH certificate", |text| text.parse().ok())?;
        // The default certificate is for the default key.
        let default_certificate = if private_key.is_none() { defaults.certificate } else { None };
        let hop = Hop {
            port: self.port(&name("port"))?.unwrap_or(defaults.port),
            user: self.text(&name("user")).unwrap_or(defaults.user),
            password: self.text(&name("password")).or(defaults.password),
            certificate: certificate.or(default_certificate),
            private_key: private_key.or(defaults.private_key),
            host_key: self.parsed(&name("host_key"), "a public key in OpenSSH's format", |text| text.parse().ok())?,
            ..defaults
        };
        match (&hop.certificate, &hop.private_key) {
            (Some(certificate), key)
                if key.as_ref().is_none_or(|key| key.public_key().key_data() != certificate.public_key()) =>
            {
                Err(invalid(&name("certificate"), "given together with its own private key"))
            }
            _ => Ok(hop),
        }
    }

    fn proxy(self, host: &'a str) -> Result<Proxy<'a>> {
        let (scheme, default_port) = match self.text("proxy_scheme") {
            None | Some("http") => (Scheme::Http, 80),
            Some("https") => (Scheme::Https, 443),
            Some("socks5") => (Scheme::Socks5, 1080),
            Some(_) => return Err(invalid("proxy_scheme", "http, https or socks5")),
        };
        let login =
            self.text("proxy_user_name").map(|user| (user, self.text("proxy_user_password").unwrap_or_default()));
        Ok(Proxy { scheme, host, port: self.port("proxy_port")?.unwrap_or(default_port), login })
    }

    fn timeout(self, job: Job) -> Duration {
        let Some(text) = self.text("timeout") else { return DEFAULT_TIMEOUT };
        // Existing configurations give bare numbers, and get the default.
        text.parse::<SignedDuration>().map(SignedDuration::unsigned_abs).unwrap_or_else(|_| {
            (job.output)("The connection's timeout is not a duration such as \"30s\" or \"5m\"; using 5m.");
            DEFAULT_TIMEOUT
        })
    }
}

fn invalid(argument: &str, expected: &str) -> Failure {
    Failure::new(format!("The connection's {argument} must be {expected}"))
}

impl<'a> Settings<'a> {
    pub(crate) fn read(job: Job<'a>) -> Result<Self> {
        if job.connection.is_null() {
            return Err(Failure::new("This provisioner needs a connection block"));
        }
        let arguments = Arguments(job.connection);
        match arguments.text("type") {
            None | Some("ssh") => {}
            Some("winrm") => {
                return Err(Failure::new(
                    "WinRM connections are not supported. Enable OpenSSH on the Windows host, \
                     and connect with type = \"ssh\" and target_platform = \"windows\"",
                ));
            }
            Some(_) => return Err(invalid("type", "ssh")),
        }
        let (platform, script_path) = match arguments.text("target_platform") {
            None | Some("unix") => (Platform::Unix, "/tmp/terraform_%RAND%.sh"),
            Some("windows") => (Platform::Windows, "C:/windows/temp/terraform_%RAND%.cmd"),
            Some(_) => return Err(invalid("target_platform", "unix or windows")),
        };
        let defaults = Hop {
            env: job.env,
            host: arguments.host("host")?.ok_or_else(|| invalid("host", "set, and not empty"))?,
            port: 22,
            user: "root",
            password: None,
            private_key: None,
            certificate: None,
            host_key: None,
            agent: job
                .connection
                .get("agent")
                .and_then(Value::as_bool)
                .unwrap_or_else(|| agent::is_advertised(job.env)),
            agent_identity: arguments.text("agent_identity"),
        };
        let target = arguments.hop("", defaults)?;
        let bastion =
            arguments.host("bastion_host")?.map(|host| arguments.hop("bastion_", Hop { host, ..target.clone() }));
        Ok(Self {
            bastion: bastion.transpose()?,
            target,
            proxy: arguments.host("proxy_host")?.map(|host| arguments.proxy(host)).transpose()?,
            timeout: arguments.timeout(job),
            platform,
            script_path: arguments.text("script_path").unwrap_or(script_path),
        })
    }
}
