//! The requests that the `s3` backend makes of a bucket, and those that `aws_kms` makes of KMS.

use std::sync::mpsc::{self, Receiver};

use orogen_backends::Arguments;
use orogen_host::Env;
use orogen_state::{Error, StateStore};
use orogen_testkit::servers::{Answer, Call, Minio, Proxy, Web};
use serde_json::{Value, json};

use crate::{Root, open, value};

fn env(root: &Root, url: &str) -> Env {
    root.env(&[("AWS_REGION", "eu-west-1"), ("AWS_ENDPOINT_URL", url)])
        .with_vars([("AWS_ACCESS_KEY_ID", Minio::ACCESS_KEY), ("AWS_SECRET_ACCESS_KEY", Minio::SECRET_KEY)])
}

fn store(url: &str, key: &str) -> Box<dyn StateStore> {
    open("s3", &json!({ "bucket": "states", "key": key }), &env(&Root::with(&[]), url))
}

/// A stand-in, and the calls that it has answered.
fn recording(answer: impl Fn(&Call) -> Answer + Send + 'static) -> (Web, Receiver<Call>) {
    let (sender, calls) = mpsc::channel();
    let web = Web::start(None, move |call| {
        let answer = answer(&call);
        let _ = sender.send(call);
        answer
    });
    (web, calls)
}

#[test]
fn a_write_carries_one_checksum() {
    let (aws, calls) =
        recording(|call| Answer::new(if call.method == "PUT" { 200 } else { 404 }, "").header("etag", "1"));
    for (skips, expected) in [(false, [false, true]), (true, [true, false])] {
        let arguments = json!({ "bucket": "states", "key": "key", "skip_s3_checksum": skips });
        open("s3", &arguments, &env(&Root::with(&[]), &aws.url)).write(b"{}", None).unwrap();
        let write = calls.try_iter().last().unwrap();
        assert_eq!(["content-md5", "x-amz-checksum-sha256"].map(|name| write.headers.contains_key(name)), expected);
    }
}

#[test]
fn a_write_that_meets_another_is_tried_again() {
    let mut refusals = vec!["ConditionalRequestConflict"];
    let aws = Web::start(None, move |call| match (call.method == "PUT", call.header("if-none-match")) {
        (true, "*") => match refusals.pop() {
            Some(code) => Answer::new(409, format!("<Error><Code>{code}</Code></Error>")),
            None => Answer::new(200, "").header("etag", "1"),
        },
        // S3 says this of a missing key to those who may not list it.
        _ => Answer::new(403, "<Error><Code>AccessDenied</Code></Error>"),
    });
    assert_eq!(store(&aws.url, "key").write(b"{}", None).unwrap().0, "1");
}

#[test]
fn an_object_that_cannot_be_read_is_not_overwritten() {
    let (aws, calls) = recording(|call| Answer::new(if call.method == "PUT" { 412 } else { 403 }, ""));
    assert!(store(&aws.url, "key").write(b"{}", None).is_err());
    let writes = calls.try_iter().filter(|call| call.method == "PUT");
    assert_eq!(Vec::from_iter(writes.map(|call| call.header("if-none-match").to_owned())), ["*"]);
}

#[test]
fn only_a_missing_key_is_no_state() {
    for (body, is_absent) in [
        ("<Error><Code>NoSuchKey</Code></Error>", true),
        ("<Error><Code>NoSuchAccessPoint</Code></Error>", false),
        ("<html><body>Not Found</body></html>", false),
    ] {
        let aws = Web::start(None, move |_| Answer::new(404, body));
        assert_eq!(store(&aws.url, "key").read().ok().map(|found| found.is_none()), is_absent.then_some(true));
    }
}

#[test]
fn a_list_that_is_cut_short_is_not_taken_for_whole() {
    let aws =
        Web::start(None, |_| Answer::new(200, "<ListBucketResult><IsTruncated>true</IsTruncated></ListBucketResult>"));
    let mut store = store(&aws.url, "key");
    assert!(store.journals().unwrap().index().unwrap_err().to_string().contains("cut the list short"));
    assert!(store.versions().unwrap().list(5).unwrap_err().to_string().contains("cut the list short"));
}

#[test]
fn versions_are_the_states_own_newest_first_and_without_deletions() {
    let Some(minio) = Minio::start() else { return };
    for content in ["1", "2", "3"] {
        for key in ["team/app", "team/app.tflock"] {
            minio.send("PUT".parse().unwrap(), &format!("/states/{key}"), content);
            minio.send("DELETE".parse().unwrap(), &format!("/states/{key}"), "");
        }
    }
    let mut store = store(&minio.url, "team/app");
    store.write(b"4", None).unwrap();
    let versions = store.versions().unwrap();
    // The limit is also the size of a page, in which deletions take room.
    for (limit, expected) in [(100, "4321"), (3, "432"), (1, "4")] {
        let listed = versions.list(limit).unwrap();
        let contents: Vec<_> = listed.iter().flat_map(|version| versions.read(&version.id).unwrap().unwrap()).collect();
        assert_eq!(contents, expected.as_bytes());
    }
    let oldest = versions.list(100).unwrap().pop().unwrap().id;
    minio.send("DELETE".parse().unwrap(), &format!("/states/team/app?versionId={oldest}"), "");
    assert_eq!(versions.read(&oldest).unwrap(), None);
}

#[test]
fn an_escaped_slash_is_signed_as_a_slash() {
    let Some(minio) = Minio::start() else { return };
    minio.send("PUT".parse().unwrap(), "/states/team/app", "content");
    let (root, url) = (Root::with(&[]), format!("{}/states/team%2Fapp", minio.url).parse().unwrap());
    let found = orogen_backends::aws::read_object(Arguments::new(&value(&json!({})), &env(&root, &minio.url)), url);
    assert_eq!(found.unwrap(), b"content");
}

#[test]
fn a_real_server_deletes_batches_together() {
    let Some(minio) = Minio::start() else { return };
    let proxy = Proxy::start(&minio.url, None);
    proxy.faults().refuses = Some(|call| (call.method == "DELETE").then_some(403));
    let (mut proxied, mut direct) = (store(&proxy.web.url, "r&d <1>"), store(&minio.url, "r&d <1>"));
    let journals = proxied.journals().unwrap();
    (0..3).for_each(|number| journals.add_batch("run", number, b"batch").unwrap());
    journals.delete_batches("run", &[0, 1, 7]).unwrap();
    assert_eq!(Vec::from_iter(direct.journals().unwrap().index().unwrap()), [("run".to_owned(), vec![2])]);
}

#[test]
fn a_thousand_batches_go_in_one_request_and_those_that_stay_go_singly() {
    let (aws, calls) = recording(|call| {
        let stubborn = "<Key>key.orogen-journal/run.00000005</Key>";
        let body = String::from_utf8_lossy(&call.body).replace("Delete", "DeleteResult").replace("Object>", "Deleted>");
        let error = format!("<Error>{stubborn}<Code>InternalError</Code></Error>");
        Answer::new(200, body.replace(&format!("<Deleted>{stubborn}</Deleted>"), &error))
    });
    store(&aws.url, "key").journals().unwrap().delete_batches("run", &Vec::from_iter(0..1500)).unwrap();
    let keys_in = |call: &Call| String::from_utf8_lossy(&call.body).matches("<Key>").count();
    let seen: Vec<_> =
        calls.try_iter().map(|call| format!("{} {} {}", call.method, call.uri.path(), keys_in(&call))).collect();
    assert_eq!(seen, ["POST /states/ 1000", "DELETE /states/key.orogen-journal/run.00000005 0", "POST /states/ 500"]);
}

#[test]
fn deleting_together_may_be_missing_or_denied() {
    let denial = "<Error><Key>key.orogen-journal/run.00000000</Key><Code>AccessDenied</Code></Error>";
    let denying = Web::start(None, move |call| match call.method.as_str() {
        "POST" => Answer::new(200, format!("<DeleteResult>{denial}</DeleteResult>")),
        _ => Answer::new(403, denial),
    });
    let outcome = store(&denying.url, "key").journals().unwrap().delete_batches("run", &[0, 1]);
    assert!(matches!(outcome, Err(Error::Denied(_))));

    let (lacking, calls) = recording(|call| Answer::new(if call.method == "POST" { 501 } else { 204 }, ""));
    store(&lacking.url, "key").journals().unwrap().delete_batches("run", &[0, 1]).unwrap();
    assert_eq!(calls.try_iter().filter(|call| call.method == "DELETE").count(), 2);
}

#[test]
fn kms_decrypts_with_the_context_that_the_key_was_made_with() {
    let made_with = json!({ "team": "network" });
    let kms = Web::start(None, |call| match serde_json::from_slice::<Value>(&call.body).unwrap() {
        input if input["EncryptionContext"]["team"] == "network" => {
            Answer::json(200, &json!({ "Plaintext": "a2V5", "CiphertextBlob": "d3JhcHBlZA==" }))
        }
        _ => Answer::json(400, &json!({ "__type": "InvalidCiphertextException" })),
    });
    let root = Root::with(&[]);
    let provider = |context: &Value| {
        let arguments = value(&json!({ "kms_key_id": "key", "key_spec": "AES_256", "encryption_context": context }));
        (orogen_backends::keys::kind("aws_kms").unwrap().build)(Arguments::new(&arguments, &env(&root, &kms.url)))
            .unwrap()
    };
    let meta = provider(&made_with).generate(None).unwrap().meta;
    let stored = json!({ "ciphertext_blob": "d3JhcHBlZA==", "encryption_context": made_with });
    assert_eq!(serde_json::from_slice::<Value>(&meta).unwrap(), stored);
    let other = provider(&json!({ "team": "other" }));
    assert_eq!(other.recover(&meta, None).unwrap(), b"key");

    let without_context = br#"{"ciphertext_blob": "d3JhcHBlZA=="}"#;
    assert_eq!(provider(&made_with).recover(without_context, None).unwrap(), b"key");
    assert!(other.recover(without_context, None).unwrap_err().contains("InvalidCiphertextException"));
}
