//! Credentials that run out, and clocks that are wrong.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};

use jiff::{SignedDuration, Timestamp};
use orogen_state::{Error, LockInfo, StateStore};
use orogen_testkit::servers::{Answer, Call, Web};
use serde_json::json;
use sha2::{Digest, Sha256};

use crate::aws::{answer, env_of, read, root, signer};
use crate::{Root, open};

/// Made for this test. `aws login` keeps such a key, to prove who renews its session.
const LOGIN_KEY: &str = "-----BEGIN EC PRIVATE KEY-----
MHcCAQEEIG5byuqUImgpZ/L/VrPxTyv4+ELJSPdQmnHTNBmgc9YeoAoGCCqGSM49
AwEHoUQDQgAES87BgfUSJh3TDbHMXgj4sb4yenfRglOZedxuvorejoguz/95reB+
d1yAiih6e2Yv1NTADrTb3WxwCjZSuVS6Bw==
-----END EC PRIVATE KEY-----
";

/// An STS that numbers its sessions, and a bucket and a table that refuse the ended ones.
#[derive(Default)]
struct Account {
    issued: usize,
    ended: BTreeSet<String>,
    /// The life of the next session, in seconds.
    life: i64,
    is_sts_closed: bool,
    lock: Option<Vec<u8>>,
}

impl Account {
    fn start(life: i64) -> (Arc<Mutex<Account>>, Web) {
        let account = Arc::new(Mutex::new(Account { life, ..Account::default() }));
        let shared = account.clone();
        (account, Web::start(None, move |call| shared.lock().unwrap().answer(&call)))
    }

    fn end_sessions(&mut self) {
        self.ended.extend((1..=self.issued).map(|number| format!("ROLE-{number}")));
    }

    fn answer(&mut self, call: &Call) -> Answer {
        let is_table = !call.header("x-amz-target").is_empty();
        match (call.uri.path(), call.method.as_str()) {
            _ if self.ended.contains(signer(call)) && is_table => {
                Answer::json(400, &json!({ "__type": "com.amazon.coral.service#ExpiredTokenException" }))
            }
            _ if self.ended.contains(signer(call)) => Answer::new(400, "<Error><Code>ExpiredToken</Code></Error>"),
            _ if is_table => Answer::json(200, &json!({})),
            ("/", _) if self.is_sts_closed => Answer::new(400, "<Error><Code>ExpiredTokenException</Code></Error>"),
            ("/", _) => {
                self.issued += 1;
                let session = format!(
                    "<Credentials><AccessKeyId>ROLE-{}</AccessKeyId><SecretAccessKey>s</SecretAccessKey>\
                     <SessionToken>t</SessionToken><Expiration>{}</Expiration></Credentials>",
                    self.issued,
                    Timestamp::now() + SignedDuration::from_secs(self.life)
                );
                Answer::new(200, format!("<Response><AssumeRoleResult>{session}</AssumeRoleResult></Response>"))
            }
            ("/states/key", _) => Answer::new(200, signer(call).to_owned()).header("etag", "1"),
            (_, "PUT" | "DELETE") => {
                self.lock = (call.method == "PUT").then(|| call.body.to_vec());
                Answer::new(200, "").header("etag", "1")
            }
            _ => self.lock.clone().map_or(Answer::new(404, ""), |lock| Answer::new(200, lock).header("etag", "1")),
        }
    }
}

fn store(root: &Root, aws: &Web, variables: &[(&str, &str)]) -> Box<dyn StateStore> {
    open("s3", &json!({ "bucket": "states", "key": "key", "use_lockfile": true }), &env_of(root, aws, variables))
}

fn who(store: &mut dyn StateStore) -> String {
    String::from_utf8(store.read().unwrap().unwrap().bytes).unwrap()
}

#[test]
fn a_session_is_kept_until_it_expires() {
    for (life, second) in [(100, "ROLE-1"), (4, "ROLE-2")] {
        let ((_, aws), root) = (Account::start(life), root("any"));
        let mut store = store(&root, &aws, &[("AWS_PROFILE", "own")]);
        assert_eq!(who(&mut *store), "ROLE-1");
        std::thread::sleep(std::time::Duration::from_secs(2));
        assert_eq!(who(&mut *store), second);
    }
}

#[test]
fn a_session_that_ends_early_is_renewed_once_and_leaves_no_lock() {
    let ((account, aws), root) = (Account::start(3600), root("any"));
    let mut store = store(&root, &aws, &[("AWS_PROFILE", "own")]);
    assert_eq!(who(&mut *store), "ROLE-1");
    account.lock().unwrap().end_sessions();
    store.lock(&LockInfo { id: "ours".into(), ..LockInfo::default() }).unwrap();
    assert!(account.lock().unwrap().lock.is_some());
    account.lock().unwrap().end_sessions();
    store.unlock().unwrap();
    assert_eq!((who(&mut *store), account.lock().unwrap().lock.take()), ("ROLE-3".into(), None));

    account.lock().unwrap().ended.extend(["ROLE-3", "ROLE-4"].map(String::from));
    assert!(matches!(store.read(), Err(Error::NotSent(text)) if text.contains("ExpiredToken")));
    assert_eq!(account.lock().unwrap().issued, 4);
}

#[test]
fn the_table_renews_a_session_too() {
    let ((account, aws), root) = (Account::start(3600), root("any"));
    let arguments = json!({ "bucket": "states", "key": "key", "dynamodb_table": "locks" });
    let mut store = open("s3", &arguments, &env_of(&root, &aws, &[("AWS_PROFILE", "own")]));
    store.read().unwrap();
    account.lock().unwrap().end_sessions();
    assert_eq!(store.lock_holder().unwrap(), None);
    assert_eq!(account.lock().unwrap().issued, 2);

    account.lock().unwrap().end_sessions();
    account.lock().unwrap().is_sts_closed = true;
    assert!(matches!(store.lock_holder(), Err(Error::NotSent(text)) if text.contains("AssumeRole failed")));
}

#[test]
fn a_new_session_in_the_credentials_file_replaces_an_expired_one() {
    let ((account, aws), root) = (Account::start(3600), root("old"));
    let mut store = store(&root, &aws, &[("AWS_SHARED_CREDENTIALS_FILE", "keys")]);
    assert_eq!(who(&mut *store), "FILE-old");
    std::fs::write(root.0.path().join("keys"), "[default]\naws_access_key_id = NEW\naws_secret_access_key = s")
        .unwrap();
    assert_eq!(who(&mut *store), "FILE-old");
    account.lock().unwrap().ended.insert("FILE-old".into());
    assert_eq!(who(&mut *store), "NEW");
}

#[test]
fn a_renewal_keeps_to_the_source_of_the_first_sign_in() {
    let keys = |id| format!("[default]\naws_access_key_id = {id}\naws_secret_access_key = s\n");
    let program = r#"credential_process = echo '{"Version": 1, "AccessKeyId": "OTHER", "SecretAccessKey": "s"}'"#;
    // Each configuration has another identity to fall to, the first the instance's.
    for config in [String::new(), keys("OTHER"), format!("[default]\n{program}")] {
        let mut is_first = true;
        let aws = Web::start(None, move |call| match signer(&call) {
            "OLD" if !std::mem::take(&mut is_first) => Answer::new(400, "<Error><Code>ExpiredToken</Code></Error>"),
            _ => answer(call),
        });
        let root = Root::with(&[("home/.aws/config", &config), ("home/.aws/credentials", &keys("OLD"))]);
        let write = |text: &str| std::fs::write(root.0.path().join("home/.aws/credentials"), text).unwrap();
        let mut store = store(&root, &aws, &[]);
        assert_eq!(who(&mut *store), "OLD");
        write("");
        assert!(matches!(store.read(), Err(Error::NotSent(text)) if text.contains("no longer takes its keys")));
        write(&format!("{}role_arn = added", keys("NEW")));
        assert_eq!(who(&mut *store), "NEW");
    }
}

#[test]
fn a_wrong_clock_is_corrected_by_the_first_refusal() {
    let refusals = Arc::new(Mutex::new(0));
    let counted = refusals.clone();
    let aws = Web::start(None, move |call| {
        if call.header("x-amz-date").starts_with("20010203T04") {
            return answer(call);
        }
        *counted.lock().unwrap() += 1;
        Answer::new(403, "<Error><Code>RequestTimeTooSkewed</Code></Error>")
            .header("date", "Sat, 03 Feb 2001 04:05:06 GMT")
    });
    let root = root("any");
    let mut store = store(&root, &aws, &[("AWS_PROFILE", "own")]);
    assert_eq!([who(&mut *store), who(&mut *store)], ["OWN+own", "OWN+own"]);
    assert_eq!(*refusals.lock().unwrap(), 1);
}

#[test]
fn a_refused_signature_does_not_show_the_session_token() {
    let message = "The signature does not match.\n\nThe Canonical String was\nx-amz-security-token:hunter2";
    let aws = Web::start(None, move |_| {
        Answer::json(400, &json!({ "__type": "InvalidSignatureException", "message": message }))
    });
    let root = root("any");
    let error = read(&aws, &env_of(&root, &aws, &[("AWS_PROFILE", "one")]), "/").unwrap_err();
    assert_eq!(error.to_string(), "InvalidSignatureException: The signature does not match.");
}

#[test]
fn the_session_of_aws_login_is_used_and_renewed() {
    let aws = Web::start(None, |call| match call.uri.path() {
        "/v1/token" if !call.header("dpop").is_empty() => {
            let keys = json!({ "accessKeyId": "RENEWED", "secretAccessKey": "s", "sessionToken": "t" });
            let token =
                json!({ "accessToken": keys, "tokenType": "aws_sigv4", "expiresIn": 900, "refreshToken": "next" });
            Answer::json(200, &token)
        }
        _ => answer(call),
    });
    let session = "arn:aws:iam::111122223333:user/dev";
    let name = format!("{}.json", hex::encode(Sha256::digest(session)));
    for (expiry, folder, variables, key) in [
        ("2099-01-01T00:00:00Z", "home/.aws/login/cache", &[][..], "CACHED"),
        ("2001-01-01T00:00:00Z", "elsewhere", &[("AWS_LOGIN_CACHE_DIRECTORY", "elsewhere")], "RENEWED"),
    ] {
        let keys = json!({
            "accessKeyId": "CACHED", "secretAccessKey": "s", "sessionToken": "t", "accountId": "111122223333", "expiresAt": expiry,
        });
        let cached = json!({ "accessToken": keys, "refreshToken": "first", "clientId": "cli", "dpopKey": LOGIN_KEY });
        let path = format!("{folder}/{name}");
        let config = format!("[default]\nlogin_session = {session}\n");
        let root = Root::with(&[("home/.aws/config", &config), (&path, &cached.to_string())]);
        assert_eq!(read(&aws, &env_of(&root, &aws, variables), "/states/key").unwrap(), key);
        assert!(std::fs::read_to_string(root.0.path().join(path)).unwrap().contains(key));
    }
}
