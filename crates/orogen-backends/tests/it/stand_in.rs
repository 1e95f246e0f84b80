//! A service that keeps the requests that it gets.

use std::sync::{Arc, Mutex};

use aws_lc_rs::signature::{UnparsedPublicKey, VerificationAlgorithm};
use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use orogen_testkit::servers::{Answer, Call, Certificates, Web};
use serde_json::Value;

pub struct StandIn {
    pub web: Web,
    calls: Arc<Mutex<Vec<Arc<Call>>>>,
}

impl StandIn {
    /// `answer` is also told how many requests for the same path came before.
    pub fn plain(answer: impl Fn(&Call, usize) -> Answer + Send + 'static) -> StandIn {
        StandIn::start(None, answer)
    }

    pub fn with_tls(answer: impl Fn(&Call, usize) -> Answer + Send + 'static) -> StandIn {
        StandIn::start(Some(Certificates::get().server_config(false)), answer)
    }

    pub fn start(
        tls: Option<rustls::ServerConfig>,
        answer: impl Fn(&Call, usize) -> Answer + Send + 'static,
    ) -> StandIn {
        let calls = Arc::<Mutex<Vec<Arc<Call>>>>::default();
        let kept = calls.clone();
        let web = Web::start(tls, move |call| {
            let mut kept = kept.lock().unwrap();
            let answer = answer(&call, kept.iter().filter(|earlier| earlier.uri.path() == call.uri.path()).count());
            kept.push(call.into());
            answer
        });
        StandIn { web, calls }
    }

    pub fn url(&self, path: &str) -> String {
        format!("{}{path}", self.web.url)
    }

    /// The requests whose path starts so.
    pub fn calls(&self, path: &str) -> Vec<Arc<Call>> {
        self.calls.lock().unwrap().iter().filter(|call| call.uri.path().starts_with(path)).cloned().collect()
    }

    #[track_caller]
    pub fn last(&self, path: &str) -> Arc<Call> {
        self.calls(path).pop().expect("a request")
    }
}

/// The header and the claims of a token whose signature is right.
pub fn verified(token: &str, algorithm: &'static dyn VerificationAlgorithm, public_key: &[u8]) -> [Value; 2] {
    let decode = |part: &str| URL_SAFE_NO_PAD.decode(part).unwrap();
    let (message, signature) = token.rsplit_once('.').unwrap();
    UnparsedPublicKey::new(algorithm, public_key).verify(message.as_bytes(), &decode(signature)).unwrap();
    <[&str; 2]>::from(message.split_once('.').unwrap()).map(|part| serde_json::from_slice(&decode(part)).unwrap())
}
