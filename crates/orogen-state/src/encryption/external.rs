//! Programs that supply keys or encrypt. Each prints a header line, reads JSON, and prints JSON.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::process::{Child, Stdio};
use std::sync::mpsc;
use std::time::Duration;

use orogen_host::Env;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::{Base64, KeyProvider, NewKey};

const KEY_PROVIDER_MAGIC: &str = "OpenTofu-External-Key-Provider";
const METHOD_MAGIC: &str = "OpenTofu-External-Encryption-Method";
const PATIENCE: Duration = Duration::from_secs(60);

/// A program and its arguments. No shell is involved.
#[derive(Clone, Debug)]
pub struct ExternalCommand {
    env: Env,
    program: String,
    arguments: Vec<String>,
}

#[derive(Deserialize)]
struct Header {
    magic: String,
    version: u32,
}

impl ExternalCommand {
    /// `None` if `words` is empty.
    pub fn new(env: &Env, words: Vec<String>) -> Option<Self> {
        let mut words = words.into_iter();
        Some(Self { env: env.clone(), program: words.next()?, arguments: words.collect() })
    }

    /// Runs the program as an encryption method.
    pub(super) fn transform(&self, payload: &[u8], key: Option<Vec<u8>>) -> Result<Vec<u8>, String> {
        #[derive(Serialize, Deserialize)]
        struct Message {
            #[serde(skip_serializing_if = "Option::is_none", skip_deserializing)]
            key: Option<Base64>,
            payload: Base64,
        }
        let request = Message { key: key.map(Base64), payload: Base64(payload.to_vec()) };
        let request = serde_json::to_vec(&request).map_err(|error| error.to_string())?;
        self.exchange::<Message>(METHOD_MAGIC, request).map(|answer| answer.payload.0)
    }

    fn exchange<T: DeserializeOwned>(&self, magic: &'static str, request: Vec<u8>) -> Result<T, String> {
        // Its name is not shown: it may be a whole command line from TF_ENCRYPTION, with a token in it.
        let program = "the external program";
        let mut child = self
            .env
            .command(&self.program)
            .args(&self.arguments)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .map_err(|error| format!("{program} could not be started ({error})"))?;
        let answer = converse(&mut child, magic, request);
        if answer.is_err() {
            // It may have ended already.
            let _ = child.kill();
        }
        let status = child.wait().map_err(|error| format!("{program} could not be waited for ({error})"))?;
        match answer {
            _ if status.code().is_some_and(|code| code != 0) => Err(format!("{program} failed ({status})")),
            Err(problem) => Err(format!("{program} {problem}")),
            // The parser's message could quote a key.
            Ok(answer) => {
                serde_json::from_slice(&answer).map_err(|_| format!("{program} did not answer with the expected JSON"))
            }
        }
    }
}

/// Talks to the program on other threads, so that one that hangs can be given up.
fn converse(child: &mut Child, magic: &'static str, request: Vec<u8>) -> Result<Vec<u8>, String> {
    let (mut input, output) = child.stdin.take().zip(child.stdout.take()).ok_or("has no pipes")?;
    let (sender, receiver) = mpsc::channel();
    let talk = move || {
        let unreadable = |error: io::Error| format!("could not be read ({error})");
        let mut output = BufReader::new(output);
        let mut line = Vec::new();
        output.read_until(b'\n', &mut line).map_err(unreadable)?;
        // Secrets go only to a program that has shown that it speaks the protocol.
        if !serde_json::from_slice(&line).is_ok_and(|header: Header| header.magic == magic && header.version == 1) {
            return Err(format!("did not start with the line {{\"magic\":\"{magic}\",\"version\":1}}"));
        }
        std::thread::spawn(move || input.write_all(&request));
        let mut answer = Vec::new();
        output.read_to_end(&mut answer).map(|_| answer).map_err(unreadable)
    };
    std::thread::spawn(move || sender.send(talk()));
    receiver.recv_timeout(PATIENCE).unwrap_or_else(|_| Err(format!("did not answer within {PATIENCE:?}")))
}

/// The `external` key provider.
pub struct ExternalKeys(pub ExternalCommand);

#[derive(Deserialize)]
struct KeyAnswer {
    keys: Keys,
    #[serde(default)]
    meta: KeyMeta,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Keys {
    encryption_key: Base64,
    decryption_key: Base64,
}

#[derive(Default, Serialize, Deserialize)]
struct KeyMeta {
    external_data: Option<Box<serde_json::value::RawValue>>,
}

impl KeyProvider for ExternalKeys {
    fn generate(&self, _input: Option<&[u8]>) -> Result<NewKey, String> {
        // OpenTofu's manual says `null`, but this is what it sends, so it is what programs are tested with.
        let answer: KeyAnswer = self.0.exchange(KEY_PROVIDER_MAGIC, br#"{"external_data":null}"#.to_vec())?;
        let meta = serde_json::to_vec(&answer.meta).map_err(|error| error.to_string())?;
        Ok(NewKey { key: present(answer.keys.encryption_key, "encryption_key")?, meta })
    }

    fn recover(&self, meta: &[u8], _input: Option<&[u8]>) -> Result<Vec<u8>, String> {
        let answer: KeyAnswer = self.0.exchange(KEY_PROVIDER_MAGIC, meta.to_vec())?;
        present(answer.keys.decryption_key, "decryption_key")
    }
}

fn present(key: Base64, name: &str) -> Result<Vec<u8>, String> {
    if key.0.is_empty() { Err(format!("the program's answer has no {name}")) } else { Ok(key.0) }
}
