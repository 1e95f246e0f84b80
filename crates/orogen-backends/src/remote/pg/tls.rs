//! The `ssl*` parameters of a connection, as libpq means them.

use orogen_host::Env;
use orogen_host::tls::{Check, Tls};
use tokio_postgres_rustls::MakeRustlsConnect;

use super::parameters::Parameters;
use crate::error::{BackendError, invalid};
use crate::files::{read_pem, resolve};

/// Leaves an `sslmode` that the driver knows. As in the peers, the default is `require`.
pub fn take_tls(env: &Env, parameters: &mut Parameters) -> Result<MakeRustlsConnect, BackendError> {
    let is_inline = parameters.remove("sslinline").is_some_and(|flag| flag == "true");
    // Anyone can get a certificate from the system's authorities, so libpq insists on checking the name with them.
    let trusts_system = parameters.get("sslrootcert").is_some_and(|text| text == "system");
    if trusts_system && parameters.entry("sslmode".into()).or_insert("verify-full".into()).as_str() != "verify-full" {
        return Err(invalid("sslrootcert=system needs sslmode=verify-full"));
    }
    let mut pem = |name, usual: &str| match parameters.remove(name) {
        Some(_) if name == "sslrootcert" && trusts_system => Ok(None),
        Some(text) if is_inline => Ok(Some(text)),
        Some(path) => read_pem(env, &path).map(Some),
        None if resolve(env, usual).exists() => read_pem(env, usual).map(Some),
        None => Ok(None),
    };
    let authorities = pem("sslrootcert", "~/.postgresql/root.crt")?;
    let certificate = pem("sslcert", "~/.postgresql/postgresql.crt")?;
    let key = pem("sslkey", "~/.postgresql/postgresql.key")?;
    let is_local = parameters.get("host").is_some_and(|host| host.starts_with('/'));
    let (mode, check) = match parameters.get("sslmode").map_or("require", String::as_str) {
        _ if is_local => ("disable", Check::Nothing),
        "disable" => ("disable", Check::Nothing),
        "allow" | "prefer" => ("prefer", Check::Nothing),
        "require" if authorities.is_none() => ("require", Check::Nothing),
        "require" | "verify-ca" => ("require", Check::Issuer),
        "verify-full" => ("require", Check::IssuerAndName),
        _ => return Err(invalid("sslmode must be disable, allow, prefer, require, verify-ca or verify-full")),
    };
    parameters.insert("sslmode".into(), mode.into());
    let mut config = Tls { check, authorities, certificate, key, ..Tls::default() }.config(env)?;
    config.enable_sni = parameters.remove("sslsni").is_none_or(|flag| flag != "0");
    config.alpn_protocols = vec![b"postgresql".to_vec()];
    Ok(MakeRustlsConnect::new(config))
}
