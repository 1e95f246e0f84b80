//! Reads a connection string, with the environment variables and files that libpq adds to it.

use std::collections::BTreeMap;

use orogen_host::Env;
use orogen_host::http::with_causes;
use percent_encoding::percent_decode_str;

use super::connection::Database;
use super::tls::take_tls;
use crate::error::{BackendError, invalid};
use crate::files::read_file;

pub type Parameters = BTreeMap<String, String>;

const VARIABLES: [(&str, &str); 26] = [
    ("PGHOST", "host"),
    ("PGHOSTADDR", "hostaddr"),
    ("PGPORT", "port"),
    ("PGDATABASE", "dbname"),
    ("PGUSER", "user"),
    ("PGPASSWORD", "password"),
    ("PGPASSFILE", "passfile"),
    ("PGOPTIONS", "options"),
    ("PGAPPNAME", "application_name"),
    ("PGCONNECT_TIMEOUT", "connect_timeout"),
    ("PGCHANNELBINDING", "channel_binding"),
    ("PGTARGETSESSIONATTRS", "target_session_attrs"),
    ("PGLOADBALANCEHOSTS", "load_balance_hosts"),
    ("PGSSLMODE", "sslmode"),
    ("PGSSLNEGOTIATION", "sslnegotiation"),
    ("PGSSLROOTCERT", "sslrootcert"),
    ("PGSSLCERT", "sslcert"),
    ("PGSSLKEY", "sslkey"),
    ("PGSSLSNI", "sslsni"),
    ("PGSERVICE", "service"),
    ("PGSSLCRL", "sslcrl"),
    ("PGSSLCRLDIR", "sslcrldir"),
    ("PGREQUIREAUTH", "require_auth"),
    ("PGREQUIREPEER", "requirepeer"),
    ("PGKRBSRVNAME", "krbsrvname"),
    ("PGSSLMINPROTOCOLVERSION", "ssl_min_protocol_version"),
];

/// The parameters that the driver reads itself. Any other is a setting of the session, such as `search_path`.
const OF_THE_DRIVER: [&str; 19] = [
    "host",
    "hostaddr",
    "port",
    "dbname",
    "user",
    "password",
    "options",
    "application_name",
    "connect_timeout",
    "channel_binding",
    "target_session_attrs",
    "load_balance_hosts",
    "sslmode",
    "sslnegotiation",
    "keepalives",
    "keepalives_idle",
    "keepalives_interval",
    "keepalives_retries",
    "tcp_user_timeout",
];

/// A lock's connection idles for long, and a NAT or a load balancer forgets one that has been silent for some minutes.
const DEFAULTS: [(&str, &str); 6] = [
    ("host", "localhost"),
    ("port", "5432"),
    ("connect_timeout", "15"),
    ("keepalives_idle", "15"),
    ("keepalives_interval", "15"),
    ("keepalives_count", "9"),
];

/// These tune the peers' driver, and change no result.
const OF_NO_EFFECT: [&str; 2] = ["binary_parameters", "disable_prepared_binary_result"];

const UNSUPPORTED: [&str; 9] = [
    "service",
    "sslcrl",
    "sslcrldir",
    "sslpassword",
    "require_auth",
    "requirepeer",
    "krbsrvname",
    "krbspn",
    "ssl_min_protocol_version",
];

/// No error quotes a value, since any part of a mistyped string may be the password.
pub fn database(env: &Env, text: &str) -> Result<Database, BackendError> {
    let given = parse(text).ok_or_else(|| invalid("conn_str is neither a postgres:// URL nor a list of NAME=VALUE"))?;
    let mut parameters: Parameters = DEFAULTS.map(|(name, value)| (name.into(), value.into())).into();
    for (variable, name) in [("USERNAME", "user"), ("USER", "user")].iter().chain(&VARIABLES) {
        if let Some(value) = env.var(variable) {
            parameters.insert((*name).into(), value.into());
        }
    }
    parameters.extend(given.into_iter().filter(|(_, value)| !value.is_empty()));
    if let Some(name) = UNSUPPORTED.iter().find(|name| parameters.contains_key(**name)) {
        return Err(invalid(format!("the connection parameter {name} is not supported")));
    }
    parameters.retain(|name, _| !OF_NO_EFFECT.contains(&name.as_str()));
    let fallback_name = parameters.remove("fallback_application_name").unwrap_or_else(|| "Orogen".into());
    parameters.entry("application_name".into()).or_insert(fallback_name);
    if let Some(count) = parameters.remove("keepalives_count") {
        parameters.insert("keepalives_retries".into(), count);
    }
    let get = |name| parameters.get(name).cloned().unwrap_or_default();
    let database = parameters.get("dbname").cloned().unwrap_or_else(|| get("user"));
    let identity = [get("host"), get("port"), database, get("user")];
    let password_file = parameters.remove("passfile").unwrap_or_else(|| "~/.pgpass".into());
    if !parameters.contains_key("password") {
        let stored = read_file(env, &password_file).ok().and_then(|file| password_in(&file, &identity));
        parameters.extend(stored.map(|password| ("password".into(), password)));
    }
    let tls = take_tls(env, &mut parameters)?;
    let config = for_the_driver(parameters)
        .parse()
        .map_err(|error| invalid(format!("conn_str is unsuitable ({})", with_causes(&error))));
    let [host, port, database, _] = identity;
    Ok(Database { config: config?, tls, name: format!("postgres://{host}:{port}/{database}") })
}

fn parse(text: &str) -> Option<Parameters> {
    match text.strip_prefix("postgres://").or_else(|| text.strip_prefix("postgresql://")) {
        Some(rest) => parse_url(rest),
        None => parse_pairs(text),
    }
}

/// Not a URL in the strict sense: the host may be missing, or be a list.
fn parse_url(text: &str) -> Option<Parameters> {
    fn split(text: &str, separator: char) -> (&str, &str) {
        text.split_once(separator).unwrap_or((text, ""))
    }
    fn host_and_port(server: &str) -> (&str, &str) {
        let (host, port) = match server.rsplit_once(':') {
            Some(parts) if !server.ends_with(']') => parts,
            _ => (server, ""),
        };
        (host.trim_matches(['[', ']']), port)
    }
    let (text, query) = split(text, '?');
    let (authority, database) = split(text, '/');
    let (login, servers) = authority.rsplit_once('@').unwrap_or(("", authority));
    let (user, password) = split(login, ':');
    let (hosts, ports): (Vec<_>, Vec<_>) = servers.split(',').map(host_and_port).unzip();
    // A password with a bare slash or question mark would end up in these parts, and so in messages.
    if database.contains('@') || ports.iter().any(|port| !port.bytes().all(|byte| byte.is_ascii_digit())) {
        return None;
    }
    let (hosts, ports) = (hosts.join(","), ports.join(","));
    let named = [("user", user), ("password", password), ("host", &hosts), ("port", &ports), ("dbname", database)];
    let options = query.split('&').filter(|pair| !pair.is_empty()).map(|pair| split(pair, '='));
    let decode = |text: &str| Some(percent_decode_str(text).decode_utf8().ok()?.into_owned());
    named.into_iter().chain(options).map(|(name, value)| Some((parameter_name(name)?, decode(value)?))).collect()
}

fn parse_pairs(mut text: &str) -> Option<Parameters> {
    let mut parameters = Parameters::new();
    while !text.trim().is_empty() {
        let (name, rest) = text.split_once('=')?;
        let quoted = rest.trim_start().strip_prefix('\'');
        let (value, rest) = match quoted {
            Some(inner) => unescape_until(inner, |next| next == '\''),
            None => unescape_until(rest.trim_start(), char::is_whitespace),
        };
        text = rest.or(quoted.is_none().then_some(""))?;
        parameters.insert(parameter_name(name.trim())?, value);
    }
    Some(parameters)
}

fn parameter_name(text: &str) -> Option<String> {
    let is_name = !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_.".contains(&byte));
    is_name.then(|| text.to_owned())
}

/// The text before the first unescaped character that ends it, and what follows that character if there is one.
fn unescape_until(text: &str, ends: impl Fn(char) -> bool) -> (String, Option<&str>) {
    let (mut characters, mut value) = (text.chars(), String::new());
    while let Some(next) = characters.next() {
        match next {
            '\\' => value.extend(characters.next()),
            _ if ends(next) => return (value, Some(characters.as_str())),
            _ => value.push(next),
        }
    }
    (value, None)
}

/// Searches the lines of a password file, each `host:port:database:user:password`.
fn password_in(file: &str, identity: &[String; 4]) -> Option<String> {
    file.lines().find_map(|line| {
        let rest = identity.iter().try_fold(line, |rest, wanted| {
            let (field, rest) = unescape_until(rest, |next| next == ':');
            if field == "*" || field == *wanted { rest } else { None }
        })?;
        Some(unescape_until(rest, |next| next == ':').0)
    })
}

fn for_the_driver(parameters: Parameters) -> String {
    let (mut own, settings): (Parameters, Parameters) =
        parameters.into_iter().partition(|(name, _)| OF_THE_DRIVER.contains(&name.as_str()));
    let escape = |text: &str, special: char| text.replace('\\', "\\\\").replace(special, &format!("\\{special}"));
    for (name, value) in settings {
        own.entry("options".into()).or_default().push_str(&format!(" -c {name}={}", escape(&value, ' ')));
    }
    own.iter().map(|(name, value)| format!("{name}='{}' ", escape(value, '\''))).collect()
}

#[cfg(test)]
#[allow(clippy::unwrap_used)]
mod tests {
    use super::*;
    use crate::bare_env;

    #[test]
    fn both_forms_give_the_same_connection() {
        for text in [
            "postgres://me:it%27s%20a%2F@[::1]:6543/db?search_path=a%20b&sslmode=disable",
            r"user=me password='it\'s a/' host = ::1 port=6543 dbname=db search_path=a\ b sslmode=disable",
        ] {
            let Database { config, name, .. } = database(&bare_env(), text).unwrap();
            assert_eq!((config.get_user(), config.get_password()), (Some("me"), Some(&b"it's a/"[..])));
            assert!(config.get_options().unwrap().ends_with(r" -c search_path=a\ b"));
            assert_eq!(name, "postgres://::1:6543/db");
        }
    }

    #[test]
    #[allow(clippy::disallowed_methods)]
    fn variables_and_the_password_file_are_those_of_the_root() {
        let dir = tempfile::tempdir().unwrap();
        std::fs::write(dir.path().join("passwords"), "*:*:*:north:cold\n*:*:*:south:warm\n").unwrap();
        for (user, password) in [("north", "cold"), ("south", "warm")] {
            let env = Env::new(dir.path(), [("PGUSER", user), ("USER", "other"), ("PGPASSFILE", "passwords")]);
            let Database { config, .. } = database(&env, "").unwrap();
            assert_eq!((config.get_user(), config.get_password()), (Some(user), Some(password.as_bytes())));
        }
    }

    #[test]
    fn an_idle_connection_is_kept_alive() {
        let Database { config, .. } = database(&bare_env(), "").unwrap();
        let quarter_minute = std::time::Duration::from_secs(15);
        assert!(config.get_keepalives());
        assert_eq!(
            (config.get_keepalives_idle(), config.get_keepalives_interval()),
            (quarter_minute, Some(quarter_minute))
        );
    }

    #[test]
    fn parameters_of_libpq_and_of_the_peers_driver_are_not_sent_to_the_server() {
        let text = "keepalives_count=3 fallback_application_name=ci binary_parameters=yes";
        let Database { config, .. } = database(&bare_env(), text).unwrap();
        assert_eq!((config.get_keepalives_retries(), config.get_application_name()), (Some(3), Some("ci")));
        assert_eq!(config.get_options(), None);
    }

    #[test]
    fn a_mistyped_string_is_refused_and_not_quoted() {
        for text in ["postgres://me:hunter/2@host/db", "postgres://me:1?hunter@host", "password='hunter", "hunter"] {
            assert_eq!(
                database(&bare_env(), text).err().unwrap().to_string(),
                "conn_str is neither a postgres:// URL nor a list of NAME=VALUE"
            );
        }
        assert!(database(&bare_env(), "service=main").err().unwrap().to_string().contains("service is not supported"));
    }

    #[test]
    fn the_first_matching_line_of_a_password_file_counts() {
        let identity = ["host", "5432", "db", "me"].map(String::from);
        let file = "# notes\nhost:5432:db:you:no\n*:5432:*:me:a\\:b\n*:*:*:*:late\n";
        assert_eq!(password_in(file, &identity).unwrap(), "a:b");
    }
}
