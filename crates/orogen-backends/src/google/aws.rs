//! An AWS identity as the subject of an external account: a signed `GetCallerIdentity`, which Google sends on to AWS.
//!
//! The library's own signs `UNSIGNED-PAYLOAD`, which is for S3 alone, and leaves out the escaping that Google asks for.

use aws_credential_types::Credentials;
use jiff::Timestamp;
use orogen_host::Env;
use orogen_host::http::{Client, Method, RequestBuilder};
use serde_json::json;

use super::file::File;
use crate::error::{BackendError, invalid};
use crate::remote::encoding::escape;
use crate::signin::oauth;
use crate::{aws, http};

const METADATA_SERVICE: &str = "AWS's metadata service";

pub fn subject_token(source: &File<'_>, audience: &str, env: &Env, client: &Client) -> Result<String, BackendError> {
    if source.text("environment_id") != Some("aws1") {
        return Err(invalid("the only environment_id that is supported in Google credentials is aws1"));
    }
    let region = match env.var("AWS_REGION").or(env.var("AWS_DEFAULT_REGION")) {
        Some(region) => region.to_owned(),
        None => Instance::open(source, env, client)?.region()?,
    };
    let credentials = match env.var("AWS_ACCESS_KEY_ID").zip(env.var("AWS_SECRET_ACCESS_KEY")) {
        Some((id, key)) => Credentials::new(id, key, env.var("AWS_SESSION_TOKEN").map(Into::into), None, "variables"),
        None => Instance::open(source, env, client)?.credentials()?,
    };
    let address = source.required("regional_cred_verification_url")?.replace("{region}", &region);
    let url = http::parse_url("regional_cred_verification_url", &address)?;
    let host = url[url::Position::BeforeHost..url::Position::AfterPort].to_owned();
    let headers = vec![("host", host), ("x-goog-cloud-target-resource", audience.to_owned())];
    let request = aws::Request { service: "sts", method: Method::POST, url, headers, body: &[] };
    let signature = aws::signature(&request, &region, &credentials, Timestamp::now())
        .map_err(|_| invalid("the AWS credentials cannot sign the request for Google"))?;
    let mut headers = Vec::new();
    for (name, value) in signature.into_iter().chain(request.headers) {
        headers.push(json!({ "key": if name == "authorization" { "Authorization" } else { name }, "value": value }));
    }
    Ok(escape(&json!({ "url": address, "method": "POST", "headers": headers }).to_string()))
}

/// The metadata service, at the addresses that the file gives.
struct Instance<'a> {
    source: &'a File<'a>,
    client: &'a Client,
    session: Option<String>,
}

impl<'a> Instance<'a> {
    fn open(source: &'a File<'a>, env: &Env, client: &'a Client) -> Result<Self, BackendError> {
        if env.var("AWS_EC2_METADATA_DISABLED").is_some_and(|text| text.eq_ignore_ascii_case("true")) {
            return Err(invalid(
                "the Google credentials need AWS's region and keys, and AWS_EC2_METADATA_DISABLED is set",
            ));
        }
        let open = |url| {
            text(|| client.request(Method::PUT, url).header("x-aws-ec2-metadata-token-ttl-seconds", "300").body(""))
        };
        Ok(Self { source, client, session: source.text("imdsv2_session_token_url").map(open).transpose()? })
    }

    fn get(&self, url: &str) -> RequestBuilder {
        match &self.session {
            Some(session) => self.client.get(url).header("x-aws-ec2-metadata-token", session),
            None => self.client.get(url),
        }
    }

    fn region(&self) -> Result<String, BackendError> {
        let url = self.source.required("region_url")?;
        let zone = text(|| self.get(url))?;
        Ok(zone.trim_end_matches(|letter: char| letter.is_ascii_lowercase()).to_owned())
    }

    fn credentials(&self) -> Result<Credentials, BackendError> {
        let roles = self.source.required("url")?.trim_end_matches('/');
        let url = format!("{roles}/{}", text(|| self.get(roles))?);
        let keys = oauth::fetch(METADATA_SERVICE, || self.get(&url))?;
        let session = keys.find("/Token").map(Into::into);
        Ok(Credentials::new(keys.text("/AccessKeyId")?, keys.text("/SecretAccessKey")?, session, None, "instance"))
    }
}

fn text(request: impl Fn() -> RequestBuilder) -> Result<String, BackendError> {
    Ok(String::from_utf8_lossy(&oauth::call(METADATA_SERVICE, request)?.body).trim().to_owned())
}
