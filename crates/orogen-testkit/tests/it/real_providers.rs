//! Unmodified providers, built with each of the SDKs.

use std::sync::{Arc, Mutex};

use orogen_addr::{Dialect, Mode, ProviderSource};
use orogen_host::Env;
use orogen_plugin::{Log, LogLevel, LogRecord, Package, PluginHost, Plugins, Settings};
use orogen_provider::{DataRequest, ImportKey, ProviderFactory};
use orogen_testkit::require_providers;
use orogen_testkit::testbed::Testbed;
use orogen_value::{Value, format_path};
use walkdir::WalkDir;

use crate::lifecycle::{Driver, clean, ok, text, value};

fn settings() -> Settings {
    let env = Env::from_process().unwrap().with_vars([("AWS_EC2_METADATA_DISABLED", "true")]);
    Settings::new(&env, Dialect::OpenTofu)
}

fn installed(name: &str, settings: Settings) -> Option<(Plugins, ProviderSource)> {
    require_providers(&[name]).then(|| {
        let source = ProviderSource::implied(name, Dialect::OpenTofu);
        let files = WalkDir::new(Testbed::locate().mirror().join(source.to_string())).follow_links(true);
        let program = files
            .into_iter()
            .flatten()
            .find(|file| file.file_name().to_string_lossy().starts_with("terraform-provider-"));
        let package = Package { executable: program.unwrap().into_path(), hash: None };
        (Plugins::new(&PluginHost::default(), [(source.clone(), package)].into(), settings), source)
    })
}

fn configured(name: &str, config: &str) -> Option<Driver> {
    let (plugins, source) = installed(name, settings())?;
    Some(Driver::configured(&plugins, &source, config))
}

#[test]
fn null_manages_an_object_and_logs_on_request() {
    let lines = Arc::new(Mutex::new(String::new()));
    let seen = lines.clone();
    let sink = Arc::new(move |record: &LogRecord| *seen.lock().unwrap() += &format!("{record}\n"));
    let settings = Settings { log: Some(Log { level: LogLevel::Trace, sink }), ..settings() };
    let Some((plugins, source)) = installed("null", settings) else { return };
    Driver::configured(&plugins, &source, "{}").round_trip("null_resource", r#"{"triggers":{"a":"b"}}"#);
    assert!(lines.lock().unwrap().contains("[TRACE] provider.null: Received request"));
}

#[test]
fn random_imports_and_opens_an_ephemeral_resource() {
    let Some(driver) = configured("random", "{}") else { return };
    assert_eq!(text(&driver.round_trip("random_password", r#"{"length":12}"#).state, "result").len(), 12);
    let imported = ok(driver.provider.import("random_integer", ImportKey::Id("15,1,50")));
    assert_eq!(imported[0].object.state.get("result"), Some(&Value::int(15)));
    let config = driver.config(Mode::Ephemeral, "random_password", r#"{"length":7}"#);
    let opened = ok(driver.provider.open_ephemeral("random_password", &config));
    assert_eq!((text(&opened.result, "result").len(), opened.lease.renew_at), (7, None));
    clean(driver.provider.close_ephemeral("random_password", &opened.lease.private));
}

#[test]
fn tls_points_at_the_bad_argument() {
    let Some(driver) = configured("tls", "{}") else { return };
    driver.round_trip("tls_private_key", r#"{"algorithm":"ED25519"}"#);
    let schema = driver.schemas.resource(Mode::Managed, "tls_private_key").unwrap();
    let config = value(&schema.block, r#"{"algorithm":"ROT13"}"#);
    let errors = driver.provider.validate_resource_config(Mode::Managed, "tls_private_key", &config);
    assert_eq!(format_path(errors[0].path.as_ref().unwrap()), ".algorithm");
}

#[test]
fn restapi_plans_in_protocol_6() {
    let server = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let Some(driver) = configured("restapi", &format!(r#"{{"uri":"http://{}"}}"#, server.local_addr().unwrap())) else {
        return;
    };
    let config = driver.config(Mode::Managed, "restapi_object", r#"{"path":"/a","data":"{}"}"#);
    let planned = driver.plan("restapi_object", &driver.absent("restapi_object"), &config);
    assert!(!planned.object.state.get("id").unwrap().is_known());
}

#[test]
fn aws_works_from_cached_schemas_without_being_asked_for_them() {
    let offline = r#"{"region":"eu-west-1","access_key":"test","secret_key":"test","skip_credentials_validation":true,
        "skip_metadata_api_check":"true","skip_requesting_account_id":true}"#;
    let Some((plugins, source)) = installed("aws", settings()) else { return };
    // This takes the process that gave the schemas, so the next one is never asked.
    drop(plugins.open(&source).unwrap());
    let driver = Driver::configured(&plugins, &source, offline);
    assert!(driver.schemas.capabilities().schema_optional);
    assert!(driver.schemas.resource(Mode::Managed, "aws_s3_bucket").unwrap().identity.is_some());
    assert!(driver.schemas.resource(Mode::Managed, "aws_db_instance").unwrap().block.has_write_only());

    let type_name = "aws_iam_policy_document";
    let config = &driver.config(Mode::Data, type_name, r#"{"statement":[{"actions":["sts:AssumeRole"]}]}"#);
    let policy =
        ok(driver.provider.read_data_source(&DataRequest { addr: None, type_name, config, provider_meta: None }));
    assert!(text(&policy, "json").contains("sts:AssumeRole"));
    let config = driver.config(Mode::Managed, "aws_vpc", r#"{"cidr_block":"10.0.0.0/16"}"#);
    assert!(driver.plan("aws_vpc", &driver.absent("aws_vpc"), &config).legacy_type_system);
    let parsed = driver.provider.call_function("arn_parse", &[Value::string("arn:aws:iam::444455556666:role/a")]);
    assert_eq!(text(&parsed.unwrap(), "service"), "iam");
}
