//! Which host a request is meant for, as seen by a proxy that passes nothing on.

use std::sync::mpsc;

use orogen_addr::Dialect;
use orogen_backends::Arguments;
use orogen_backends::remote::KINDS;
use orogen_state::DEFAULT_WORKSPACE;
use orogen_testkit::servers::{Answer, Web};
use serde_json::json;

use crate::aws::EXPIRY;
use crate::{Root, open, value};

const KEYS: &str = "aws_access_key_id = KEY\naws_secret_access_key = s\n";
const SSO: &str = "sso_start_url = work\nsso_region = us-gov-east-1\nsso_account_id = 1\nsso_role_name = admin\n";

fn first_host(profile: &str, variables: &[(&str, &str)]) -> String {
    let (sender, hosts) = mpsc::channel();
    let proxy = Web::start(None, move |call| {
        let _ = sender.send(call.uri.host().unwrap().to_owned());
        Answer::new(403, "")
    });
    let token = json!({ "accessToken": "token", "expiresAt": EXPIRY }).to_string();
    let root = Root::with(&[
        ("home/.aws/config", &format!("[default]\n{profile}")),
        // Named for the SHA-1 of `work`.
        ("home/.aws/sso/cache/e274eeff768c6396088ec6eb091f4bf4d47ab1e0.json", &token),
    ]);
    let env =
        root.env(&[("HTTPS_PROXY", &proxy.url), ("AWS_REGION", "us-east-2")]).with_vars(variables.iter().copied());
    // Being false, the two flags leave it to the variables and the profile.
    let arguments = json!({
        "bucket": "states", "key": "key", "max_retries": 0, "use_fips_endpoint": false, "use_dualstack_endpoint": false,
    });
    assert!(open("s3", &arguments, &env).read().is_err());
    hosts.try_recv().unwrap()
}

#[test]
fn the_profile_and_the_variables_choose_the_host() {
    let (fips, dual_stack, role) = ("use_fips_endpoint = true\n", "use_dualstack_endpoint = True\n", "role_arn = r\n");
    let named =
        "endpoint_url = https://all.test\nservices = own\n[services own]\nsts =\n  endpoint_url = https://sts.test\n";
    let cases: [(&[_], &[_], _); _] = [
        (&[KEYS], &[], "states.s3.us-east-2.amazonaws.com"),
        (&[KEYS, fips, dual_stack], &[], "states.s3-fips.dualstack.us-east-2.amazonaws.com"),
        (&[KEYS, fips], &[("AWS_USE_FIPS_ENDPOINT", "false")], "states.s3.us-east-2.amazonaws.com"),
        (&[KEYS], &[("AWS_USE_FIPS_ENDPOINT", "true")], "states.s3-fips.us-east-2.amazonaws.com"),
        (&[KEYS, role, fips], &[], "sts-fips.us-east-2.amazonaws.com"),
        (&[KEYS, role, dual_stack], &[], "sts.us-east-2.api.aws"),
        (&[KEYS, role, fips], &[("AWS_REGION", "us-gov-west-1")], "sts.us-gov-west-1.amazonaws.com"),
        (&[SSO, fips], &[], "portal.sso.us-gov-east-1.amazonaws.com"),
        (&[SSO, fips, dual_stack], &[], "portal.sso-fips.us-gov-east-1.api.aws"),
        (&[SSO, fips, named], &[], "all.test"),
        (&[KEYS, named], &[], "states.all.test"),
        (&[KEYS, role, named], &[], "sts.test"),
        (&[KEYS, role, named], &[("AWS_ENDPOINT_URL", "https://variable.test")], "variable.test"),
        (&[KEYS, named], &[("AWS_IGNORE_CONFIGURED_ENDPOINT_URLS", "true")], "states.s3.us-east-2.amazonaws.com"),
        (&[KEYS, "ignore_configured_endpoint_urls = true\n", named], &[], "states.s3.us-east-2.amazonaws.com"),
    ];
    for (lines, variables, host) in cases {
        assert_eq!(first_host(&lines.concat(), variables), host, "{lines:?} {variables:?}");
    }
}

#[test]
fn the_arguments_and_the_dialect_choose_the_proxy() {
    let (sender, reached) = mpsc::channel();
    let [argument, variable] = ["argument", "variable"].map(|name| {
        let sender = sender.clone();
        Web::start(None, move |_| {
            let _ = sender.send(name);
            Answer::new(403, "")
        })
    });
    // It leads to this machine without being a loopback address, so proxies apply to it.
    let origin = Web::start(None, |_| Answer::new(403, ""));
    let host = format!("0.0.0.0:{}", origin.address.port());
    let (http, https) = (("HTTP_PROXY", &*variable.url), ("HTTPS_PROXY", &*variable.url));
    let cases: [(_, _, _, &[_], _); _] = [
        (Dialect::OpenTofu, "https", json!({ "https_proxy": argument.url }), &[https], Some("argument")),
        (Dialect::OpenTofu, "https", json!({ "https_proxy": "" }), &[https], None),
        (Dialect::OpenTofu, "http", json!({ "http_proxy": "" }), &[http], None),
        (Dialect::OpenTofu, "https", json!({ "http_proxy": argument.url }), &[], None),
        (Dialect::Terraform, "https", json!({ "http_proxy": argument.url }), &[], Some("argument")),
        (Dialect::Terraform, "https", json!({ "http_proxy": argument.url }), &[https], Some("variable")),
        (Dialect::Terraform, "https", json!({ "http_proxy": argument.url, "https_proxy": "" }), &[], None),
        (Dialect::Terraform, "https", json!({}), &[http], None),
    ];
    let root = Root::with(&[("home/.aws/config", &format!("[default]\nregion = eu-west-1\n{KEYS}"))]);
    let connect = KINDS.iter().find(|kind| kind.name == "s3").unwrap().connect;
    for (dialect, scheme, mut arguments, variables, proxy) in cases {
        (arguments["bucket"], arguments["key"], arguments["max_retries"]) = ("states".into(), "key".into(), 0.into());
        arguments["endpoint"] = format!("{scheme}://{host}").into();
        let remote = connect(Arguments { value: &value(&arguments), env: &root.env(variables), dialect }).unwrap();
        assert!(remote.workspaces.open(DEFAULT_WORKSPACE).unwrap().read().is_err());
        assert_eq!(reached.try_iter().last(), proxy, "{dialect} {arguments} {variables:?}");
    }
}
