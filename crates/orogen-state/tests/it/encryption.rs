use std::path::Path;

use orogen_state::disk::Disk;
use orogen_state::encryption::{Cipher, Key, KeyProvider, Method, NewKey, Pbkdf2, Pbkdf2Settings, is_encrypted};
use orogen_state::{Error, Operation, Options, StateFile};

use crate::simulated_disk::{STATE, SimulatedDisk};
use crate::support::{aes, create, encrypted, ids, leave_in_flight};

fn with_passphrase(passphrase: &str) -> Result<Cipher, String> {
    let provider = Pbkdf2::new(Pbkdf2Settings { passphrase: Some(passphrase.into()), ..Pbkdf2Settings::default() })?;
    let key = Key::new("key_provider.pbkdf2.key", Box::new(provider), None);
    Ok(Cipher::new(vec![Method::AesGcm { key, aad: vec![1, 2, 3] }]))
}

#[test]
fn a_state_that_opentofu_encrypted_is_read_with_its_passphrase_only() {
    let read = |passphrase| {
        StateFile::read_supplied(
            include_bytes!("fixtures/opentofu-encrypted.json").into(),
            &with_passphrase(passphrase).unwrap(),
            "",
        )
    };
    assert_eq!(read("correct horse battery staple").unwrap().state.outputs["word"].value.as_str(), Some("swordfish"));
    assert!(matches!(read("wrong horse battery staple"), Err(Error::Encryption(_))));
    assert!(with_passphrase("short").is_err());
}

#[test]
fn only_a_configured_method_reads() {
    let sealed = || encrypted().encrypt(b"data").unwrap().into_owned();
    let outdated = |methods, bytes| {
        Cipher::new(methods)
            .decrypt(bytes, "")
            .ok()
            .inspect(|plain| assert_eq!(plain.bytes, b"data"))
            .map(|plain| plain.outdated)
    };
    assert_ne!(sealed(), sealed());
    assert_eq!(outdated(vec![aes(1)], sealed()), Some(false));
    assert_eq!(outdated(vec![aes(2), aes(1)], sealed()), Some(true));
    assert_eq!(outdated(vec![Method::Unencrypted, aes(1)], sealed()), Some(true));
    assert_eq!(outdated(vec![aes(1), Method::Unencrypted], b"data".into()), Some(true));
    assert_eq!(outdated(vec![aes(2)], sealed()), None);
    assert_eq!(outdated(vec![], sealed()), None);
    assert_eq!(outdated(vec![aes(1)], b"data".into()), None);
}

#[test]
fn after_a_migration_no_file_holds_plain_text() {
    let disk = SimulatedDisk::default();
    for name in ["a", "b"] {
        let mut session = disk.session();
        create(&mut session, name, "hunter2");
        session.save().unwrap();
    }
    let open = |cipher| disk.session_with(Options { cipher, ..disk.options() }).unwrap();
    open(Cipher::new(vec![aes(1), Method::Unencrypted])).save().unwrap();
    let mut killed = open(encrypted());
    assert_eq!(killed.stamp().serial, 3);
    create(&mut killed, "c", "hunter2");
    leave_in_flight(&mut killed, "hunter2", Operation::Create);
    drop(killed);

    let files = disk.files();
    assert_eq!(
        files.iter().filter(|(_, bytes)| is_encrypted(bytes)).count(),
        5,
        "the state, its backup and three snapshots"
    );
    assert!(files.iter().all(|(_, bytes)| !String::from_utf8_lossy(bytes).contains("hunter2")));
    assert_eq!(ids(open(encrypted()).state()).len(), 3);
}

#[test]
fn taking_the_lock_encrypts_what_was_plain_when_a_peer_turned_encryption_on() {
    let disk = SimulatedDisk::default();
    let mut session = disk.session();
    create(&mut session, "a", "hunter2");
    session.save().unwrap();
    create(&mut session, "b", "hunter2-b");
    drop(session);
    disk.put(STATE, &encrypted().encrypt(&disk.read(Path::new(STATE)).unwrap()).unwrap());

    let open = || disk.session_with(Options { cipher: encrypted(), ..disk.options() }).unwrap();
    drop(open());
    assert!(disk.files().iter().all(|(_, bytes)| !String::from_utf8_lossy(bytes).contains("hunter2")));
    let session = open();
    assert_eq!(ids(session.state()), ["hunter2"], "a plain journal is not trusted");
    assert_eq!(Vec::from_iter(session.foreign_journals()[0].contents()), ["terraform_data.b was created"]);
    assert!(session.read_history(&session.history().unwrap()[0]).is_ok());
}

#[test]
fn a_journal_under_a_lost_key_stops_writes_until_it_is_discarded() {
    let disk = SimulatedDisk::default();
    let open = |key| disk.session_with(Options { cipher: Cipher::new(vec![aes(key)]), ..disk.options() }).unwrap();
    create(&mut open(1), "a", "a");
    let mut session = open(2);
    assert!(matches!(session.save(), Err(Error::UnreadableJournal(_))));
    session.discard_journal(&session.unreadable_journals()[0].name.clone()).unwrap();
    session.save().unwrap();
}

#[cfg(unix)]
mod external {
    use orogen_state::encryption::{ExternalCommand, ExternalKeys};

    use super::*;

    const KEY: &str = "MDEyMzQ1Njc4OWFiY2RlZg==";

    fn program(magic: &str, script: &str) -> ExternalCommand {
        let script = format!(r#"echo '{{"magic":"OpenTofu-External-{magic}","version":1}}'; {script}"#);
        ExternalCommand::new(&crate::support::env_in("/"), vec!["sh".into(), "-c".into(), script]).unwrap()
    }

    fn with_keys(command: ExternalCommand) -> Cipher {
        Cipher::new(vec![Method::AesGcm { key: Key::new("k", Box::new(ExternalKeys(command)), None), aad: Vec::new() }])
    }

    #[test]
    fn a_key_provider_gets_its_metadata_back() {
        let script = format!(
            r#"case $(cat) in *'"n":1'*) use=decryption;; *) use=encryption;; esac
            echo '{{"keys":{{"'$use'_key":"{KEY}"}},"meta":{{"external_data":{{"n":1}}}}}}'"#
        );
        let cipher = with_keys(program("Key-Provider", &script));
        assert_eq!(cipher.decrypt(cipher.encrypt(b"data").unwrap().into(), "").unwrap().bytes, b"data");
    }

    #[test]
    fn a_method_may_stream_more_than_a_pipe_holds() {
        let echo = || program("Encryption-Method", "cat");
        let cipher = Cipher::new(vec![Method::External { encrypt: echo(), decrypt: echo(), key: None }]);
        let data = vec![7; 300_000];
        assert_eq!(cipher.decrypt(cipher.encrypt(&data).unwrap().into(), "").unwrap().bytes, data);
    }

    #[test]
    fn a_faulty_program_is_named_and_not_quoted() {
        for (command, expected) in [
            (program("Other", "cat"), "did not start with"),
            (program("Key-Provider", "exit 3"), "exit status: 3"),
            (program("Key-Provider", &format!(r#"echo '{{"keys":"{KEY}"}}'"#)), "expected JSON"),
            (program("Key-Provider", r#"echo '{"keys":{}}'"#), "no encryption_key"),
        ] {
            let message = with_keys(command).encrypt(b"data").unwrap_err().to_string();
            assert!(message.contains(expected) && !message.contains(KEY), "{message}");
        }
    }
}

struct RefusedKey;

impl KeyProvider for RefusedKey {
    fn generate(&self, _: Option<&[u8]>) -> Result<NewKey, String> {
        Err("denied".into())
    }

    fn recover(&self, _: &[u8], _: Option<&[u8]>) -> Result<Vec<u8>, String> {
        Err("denied".into())
    }
}

#[test]
fn a_key_that_is_refused_at_once_promises_no_journal() {
    let disk = SimulatedDisk::default();
    let key = Key::new("refused", Box::new(RefusedKey), None);
    let cipher = Cipher::new(vec![Method::AesGcm { key, aad: Vec::new() }]);
    let mut session = disk.session_with(Options { cipher, ..disk.options() }).unwrap();
    let Err(Error::Unsaved { advice, .. }) = session.save() else { panic!("the save must fail") };
    assert_eq!(advice, "No journal or copy of the state could be written either.");
}
