//! A server for the `http` backend, written from its documentation.

use bytes::Bytes;
use rustls::ServerConfig;

use super::web::{Answer, Call, Web};

/// `user:s3cret`
const AUTHORIZATION: &str = "Basic dXNlcjpzM2NyZXQ=";

/// One state and its lock, at every path, for the user `user` with the password `s3cret`.
/// A state is written with `POST`. The lock is taken with `LOCK` or `PUT`, and released with `UNLOCK` or `DELETE`.
/// Like GitLab, it takes each serial once.
pub fn http_state(tls: Option<ServerConfig>) -> Web {
    let (mut state, mut lock) = (None::<Bytes>, None::<Bytes>);
    let id_in =
        |record: &Bytes| serde_json::from_slice::<serde_json::Value>(record).ok()?["ID"].as_str().map(str::to_owned);
    let serial_of = |state: &Bytes| serde_json::from_slice::<serde_json::Value>(state).ok()?["serial"].as_u64();
    Web::start(tls, move |call: Call| {
        if call.header("authorization") != AUTHORIZATION {
            return Answer::new(401, format!("unknown: {}", call.header("authorization")));
        }
        match (call.method.as_str(), &lock) {
            ("GET", _) => return state.clone().map_or(Answer::new(404, ""), |state| Answer::new(200, state)),
            ("POST", held) if held.as_ref().and_then(id_in) == call.parameter("ID") => {
                if state.as_ref().is_some_and(|stored| serial_of(stored) >= serial_of(&call.body)) {
                    return Answer::new(422, "");
                }
                state = Some(call.body);
            }
            ("LOCK" | "PUT", None) => lock = Some(call.body),
            ("LOCK" | "PUT", Some(held)) => return Answer::new(423, held.clone()),
            ("UNLOCK" | "DELETE", held) if held.as_ref().is_none_or(|held| id_in(held) == id_in(&call.body)) => {
                lock = None
            }
            _ => return Answer::new(409, ""),
        }
        Answer::new(200, "")
    })
}
