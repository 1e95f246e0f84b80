//! OpenTofu and Orogen read each other's encrypted states, whatever supplies the key.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::path::Path;

use orogen_testkit::{Finished, Sandbox, require_tool};
use serde_json::json;

use crate::{OROGEN, configured, json};

pub const CONFIG: &str = r#"
variable "word" { default = "unset" }
output "word" { value = var.word }
"#;
const PASSPHRASE: &str = "correct horse battery staple";

fn pbkdf2(name: &str, passphrase: &str) -> String {
    format!(
        "key_provider \"pbkdf2\" \"{name}\" {{\npassphrase = \"{passphrase}\"\niterations = 200000\nhash_function = \"sha256\"\n}}\n"
    )
}

/// `key_provider`, and AES-GCM under it as `method.aes_gcm.main` for the state.
pub fn with_aes(key_provider: &str, address: &str) -> String {
    format!(
        "{key_provider}\nmethod \"aes_gcm\" \"main\" {{ keys = key_provider.{address} }}\nstate {{ method = method.aes_gcm.main }}\n"
    )
}

pub fn encrypt(sandbox: &Sandbox, body: &str) {
    sandbox.write("encryption.tf", format!("terraform {{\nencryption {{\n{body}\n}}\n}}\n"));
}

/// Each tool writes the state once, and the other reads it.
pub fn take_turns(sandbox: &Sandbox, tofu: &Path, environment: &[(&str, &str)]) {
    let run = |tool: &Path, args: &[&str]| {
        Finished::of(sandbox.command(tool).args(args).envs(environment.iter().copied())).succeeds()
    };
    for (writer, reader, word) in [(tofu, Path::new(OROGEN), "first-word"), (Path::new(OROGEN), tofu, "second-word")] {
        run(writer, &["apply", "-auto-approve", "-var", &format!("word={word}")]);
        assert_eq!(json(&sandbox.read("terraform.tfstate"))["encryption_version"], "v0");
        assert_eq!(run(reader, &["output", "-raw", "word"]).stdout, word);
    }
}

#[cfg(unix)]
#[test]
fn external_programs_and_chained_keys() {
    let Some(tofu) = require_tool("tofu") else { return };
    let sandbox = configured(CONFIG);
    sandbox.write(
        "keys.sh",
        r#"echo '{"magic":"OpenTofu-External-Key-Provider","version":1}'; cat > /dev/null; key=MDEyMzQ1Njc4OWFiY2RlZg==
        echo '{"keys":{"encryption_key":"'$key'","decryption_key":"'$key'"},"meta":{"external_data":{"n":1}}}'"#,
    );
    sandbox.write(
        "method.sh",
        r#"echo '{"magic":"OpenTofu-External-Encryption-Method","version":1}'; sed 's/"key":"[^"]*",//'"#,
    );
    let external = "key_provider \"external\" \"e\" { command = [\"sh\", \"keys.sh\"] }\n";
    let chained = "key_provider \"pbkdf2\" \"p\" {\nchain = key_provider.external.e\niterations = 200000\nencrypted_metadata_alias = \"alias\"\n}";
    encrypt(&sandbox, &with_aes(&format!("{external}{chained}"), "pbkdf2.p"));
    take_turns(&sandbox, &tofu, &[]);

    std::fs::remove_file(sandbox.path("terraform.tfstate")).unwrap();
    let method = "method \"external\" \"m\" {\nencrypt_command = [\"sh\", \"method.sh\"]\ndecrypt_command = [\"sh\", \"method.sh\"]\nkeys = key_provider.external.e\n}";
    encrypt(&sandbox, &format!("{external}{method}\nstate {{ method = method.external.m }}"));
    take_turns(&sandbox, &tofu, &[]);
}

#[test]
#[cfg(unix)]
fn aws_kms_with_a_profile_and_a_role() {
    let (Some(tofu), Some(moto)) = (require_tool("tofu"), orogen_testkit::servers::Moto::start()) else { return };
    let (sandbox, endpoint) = (configured(CONFIG), moto.url.clone());
    let create_kms_key =
        || moto.call("kms", "TrentService.CreateKey", &json!({}))["KeyMetadata"]["KeyId"].as_str().unwrap().to_owned();
    let key = create_kms_key();
    sandbox
        .write("credentials", "[team]\naws_access_key_id = test\naws_secret_access_key = test\n")
        .write("config", "");
    let kms = |key: &str, extra: &str| {
        let block = format!(
            r#"key_provider "aws_kms" "k" {{
              kms_key_id = "{key}"
              key_spec = "AES_256"
              profile = "team"
              shared_config_files = ["config"]
              shared_credentials_files = ["credentials"]
              skip_metadata_api_check = true
              skip_requesting_account_id = true
              endpoints {{ sts = "{endpoint}" }}
              {extra}
            }}"#
        );
        encrypt(&sandbox, &with_aes(&block, "aws_kms.k"));
    };
    let environment = [("AWS_ENDPOINT_URL", endpoint.as_str())];
    let output = || Finished::of(sandbox.tool(&["output"]).envs(environment));

    kms(&key, "");
    take_turns(&sandbox, &tofu, &environment);
    let role = |account| {
        format!(
            "assume_role = {{ role_arn = \"arn:aws:iam::{account}:role/r\", tags = {{ a = \"b&c\" }} }}\nallowed_account_ids = [\"123456789012\"]"
        )
    };
    kms(&key, &role("123456789012"));
    output().succeeds().says("second-word");
    kms(&key, &role("999999999999"));
    output().exits(1).says("999999999999");
    kms(&key, "encryption_context = { team = \"other\" }");
    output().succeeds().says("second-word");
}

/// A stand-in for a transit engine that has one key, `state`, mounted at `keys`.
fn serve_transit(listener: &TcpListener) {
    const PLAIN: &str = "MDEyMzQ1Njc4OWFiY2RlZjAxMjM0NTY3ODlhYmNkZWY=";
    const WRAPPED: &str = "vault:v1:wrapped";
    for stream in listener.incoming() {
        let mut reader = BufReader::new(stream.unwrap());
        let head: Vec<String> =
            reader.by_ref().lines().map(Result::unwrap).take_while(|line| !line.is_empty()).collect();
        let header = |name: &str| {
            head.iter().find_map(|line| line.to_lowercase().strip_prefix(name).map(|value| value.trim().to_owned()))
        };
        let body = json(
            &std::io::read_to_string(reader.by_ref().take(header("content-length:").unwrap().parse().unwrap()))
                .unwrap(),
        );
        let (status, answer) = match head[0].split(' ').nth(1).unwrap() {
            _ if header("x-vault-token:").as_deref() != Some("right-token") => {
                (403, json!({ "errors": ["permission denied"] }))
            }
            "/v1/keys/datakey/plaintext/state" if body["bits"] == 256 => {
                (200, json!({ "data": { "plaintext": PLAIN, "ciphertext": WRAPPED } }))
            }
            "/v1/keys/decrypt/state" if body["ciphertext"] == WRAPPED => {
                (200, json!({ "data": { "plaintext": PLAIN } }))
            }
            _ => (400, json!({ "errors": ["bad request"] })),
        };
        write!(reader.get_mut(), "HTTP/1.1 {status} -\r\nConnection: close\r\n\r\n{answer}").unwrap();
    }
}

#[test]
fn openbao() {
    let Some(tofu) = require_tool("tofu") else { return };
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = format!("http://{}", listener.local_addr().unwrap());
    std::thread::spawn(move || serve_transit(&listener));
    let sandbox = configured(CONFIG);
    let block = format!(
        "key_provider \"openbao\" \"k\" {{\naddress = \"{address}\"\nkey_name = \"state\"\ntransit_engine_path = \"/keys\"\n}}"
    );
    encrypt(&sandbox, &with_aes(&block, "openbao.k"));
    take_turns(&sandbox, &tofu, &[("BAO_TOKEN", "right-token")]);
    let refused = Finished::of(sandbox.tool(&["output"]).env("BAO_TOKEN", "wrong-token")).exits(1).says("403");
    assert!(!refused.text().contains("wrong-token"));
}

#[test]
fn the_environment_completes_an_enforced_block_and_plans_are_encrypted() {
    let sandbox = configured(CONFIG);
    encrypt(&sandbox, "state { enforced = true }\nplan { enforced = true }");
    sandbox.run(&["plan"]).exits(1).says("needs a method");
    let with = |settings: &str, args: &[&str]| Finished::of(sandbox.tool(args).env("TF_ENCRYPTION", settings));
    let both =
        |method: &str| format!("state {{\nmethod = {method}\nenforced = false\n}}\nplan {{ method = {method} }}");
    with(&format!("method \"unencrypted\" \"u\" {{}}\n{}", both("method.unencrypted.u")), &["plan"])
        .exits(1)
        .says("enforced");

    let native = format!(
        "{}method \"aes_gcm\" \"m\" {{ keys = key_provider.pbkdf2.k }}\n{}",
        pbkdf2("k", PASSPHRASE),
        both("method.aes_gcm.m")
    );
    with(&native, &["plan", "-out=saved", "-var=word=hidden-word"]).succeeds();
    assert_eq!(json(&sandbox.read("saved"))["encryption_version"], "v0");
    let as_json = json!({
        "key_provider": { "pbkdf2": { "k": { "passphrase": PASSPHRASE, "iterations": 200_000 } } },
        "method": { "aes_gcm": { "m": { "keys": "${key_provider.pbkdf2.k}" } } },
        "state": { "method": "method.aes_gcm.m" },
        "plan": { "method": "${method.aes_gcm.m}" },
    });
    with(&as_json.to_string(), &["apply", "saved"]).succeeds().says("hidden-word");
}

#[test]
fn a_remote_state_is_read_with_its_own_method() {
    let sandbox = configured(CONFIG);
    let own = with_aes(&pbkdf2("k", PASSPHRASE), "pbkdf2.k");
    encrypt(&sandbox, &own);
    sandbox.run(&["apply", "-auto-approve", "-state=other.tfstate", "-var=word=far-word"]).succeeds();
    let reader =
        "data \"terraform_remote_state\" \"other\" {\nbackend = \"local\"\nconfig = { path = \"other.tfstate\" }\n}\n";
    sandbox.write(
        "main.tf",
        format!("{reader}output \"far\" {{ value = data.terraform_remote_state.other.outputs.word }}"),
    );
    sandbox.run(&["plan"]).exits(1).says("is encrypted");
    for block in ["default", "remote_state_data_source \"other\""] {
        encrypt(
            &sandbox,
            &format!("{own}remote_state_data_sources {{\n{block} {{ method = method.aes_gcm.main }}\n}}"),
        );
        sandbox.run(&["plan"]).succeeds().says("far-word");
    }
}

#[test]
fn mistakes_are_explained_without_showing_a_passphrase() {
    let sandbox = configured(CONFIG);
    for (body, expected) in [
        (with_aes("key_provider \"pbkdf2\" \"k\" { passphrase = \"hunter2\" }", "pbkdf2.k"), "at least 16"),
        (with_aes("key_provider \"pbkdf2\" \"k\" { pasphrase = \"hunter2\" }", "pbkdf2.k"), "Unsupported argument"),
        (with_aes("key_provider \"pbkdf2\" \"k\" { chain = key_provider.pbkdf2.k }", "pbkdf2.k"), "itself"),
        (with_aes("key_provider \"other\" \"k\" {}", "other.k"), "not supported"),
        (with_aes("", "pbkdf2.k"), "not declared"),
        ("state {}\nstate {}".to_owned(), "Duplicate state block"),
    ] {
        encrypt(&sandbox, &body);
        let refused = sandbox.run(&["plan"]).exits(1).says(expected).says("encryption.tf line");
        assert!(!refused.text().contains("hunter2"), "{}", refused.text());
    }
}
