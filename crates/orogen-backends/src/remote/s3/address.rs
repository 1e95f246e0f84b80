//! The URL of an object.

use url::Url;

use crate::Arguments;
use crate::aws::Client;
use crate::error::{BackendError, invalid};
use crate::http;
use crate::remote::encoding::{escape, escape_path};

const AMAZON_DOMAINS: [&str; 3] = [".amazonaws.com", ".amazonaws.com.cn", ".api.aws"];

pub struct Address {
    pub bucket: String,
    custom_endpoint: Option<Url>,
    path_style: bool,
}

impl Address {
    pub fn new(client: &Client, arguments: Arguments<'_>) -> Result<Self, BackendError> {
        let address = Self {
            bucket: arguments.required("bucket")?,
            custom_endpoint: client.custom_endpoint("s3")?,
            path_style: arguments.flag("use_path_style").or(arguments.flag("force_path_style")) == Some(true),
        };
        if address.bucket.starts_with("arn:") {
            return Err(invalid("an ARN as bucket is not supported; give the access point's alias"));
        }
        if address.bucket.ends_with("--x-s3") && !address.is_custom() {
            return Err(invalid("directory buckets are not supported"));
        }
        Ok(address)
    }

    /// Whether the service may be another than S3 itself.
    pub fn is_custom(&self) -> bool {
        self.custom_endpoint.is_some()
    }

    /// Names an object in messages.
    pub fn locate(&self, key: &str) -> String {
        let service = self.custom_endpoint.as_ref().map(|url| format!(" at {}", http::public(url)));
        format!("s3://{}/{key}{}", self.bucket, service.unwrap_or_default())
    }

    /// Tells an object from all others. Each of Amazon's own endpoints leads to the same buckets.
    pub fn place(&self, key: &str) -> String {
        let is_amazon =
            |url: &&Url| url.domain().is_some_and(|host| AMAZON_DOMAINS.iter().any(|domain| host.ends_with(domain)));
        let service = self.custom_endpoint.as_ref().filter(|url| !is_amazon(url)).map(http::public);
        format!("s3://{}/{key} {}", self.bucket, service.unwrap_or_default().trim_end_matches('/'))
    }

    pub fn url(&self, client: &Client, key: &str, query: Option<&str>) -> Result<Url, BackendError> {
        let mut url = client.endpoint("s3")?;
        let mut path = url.path().trim_end_matches('/').to_owned();
        match url.domain().map(|host| format!("{}.{host}", self.bucket)) {
            Some(host) if !self.path_style && self.fits_host_name(&url) => url
                .set_host(Some(&host))
                .map_err(|error| invalid(format!("the bucket has no valid host name ({error})")))?,
            _ => path = format!("{path}/{}", escape(&self.bucket)),
        }
        // A URL would resolve `.` and `..`, which in a key are names like any other. Escaped slashes hide them.
        let has_dots = key.split('/').any(|segment| matches!(segment, "." | ".."));
        url.set_path(&format!("{path}/{}", if has_dots { escape(key) } else { escape_path(key) }));
        url.set_query(query);
        Ok(url)
    }

    fn fits_host_name(&self, endpoint: &Url) -> bool {
        let is_label = |label: &str| {
            label.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-'))
                && !label.is_empty()
                && label.trim_matches('-') == label
        };
        // A dot would not match the wildcard certificate.
        let are_labels = match endpoint.scheme() {
            "http" => self.bucket.split('.').all(is_label),
            _ => is_label(&self.bucket),
        };
        are_labels && (3..=63).contains(&self.bucket.len())
    }
}

#[cfg(test)]
mod tests {
    use orogen_value::json;

    use super::*;
    use crate::aws::Settings;

    fn url(arguments: &str, key: &str) -> Result<String, BackendError> {
        let arguments = json::decode_implied(&format!(r#"{{"region": "eu-west-1", {arguments}}}"#)).unwrap();
        let env = crate::bare_env();
        let client = Client::new(Settings::read(Arguments::new(&arguments, &env))?);
        Ok(Address::new(&client, Arguments::new(&arguments, &env))?.url(&client, key, None)?.into())
    }

    #[test]
    fn the_bucket_goes_in_the_host_name_where_it_can() {
        let table = [
            (r#""bucket": "abc""#, "https://abc.s3.eu-west-1.amazonaws.com"),
            (r#""bucket": "ab""#, "https://s3.eu-west-1.amazonaws.com/ab"),
            (r#""bucket": "Abc""#, "https://s3.eu-west-1.amazonaws.com/Abc"),
            (r#""bucket": "abc", "use_dualstack_endpoint": true"#, "https://abc.s3.dualstack.eu-west-1.amazonaws.com"),
            (r#""bucket": "abc", "endpoints": {"s3": "https://s3.example"}"#, "https://abc.s3.example"),
            (r#""bucket": "b.c", "endpoints": {"s3": "s3.example"}"#, "https://s3.example/b.c"),
            (r#""bucket": "b.c", "endpoints": {"s3": "http://s3.example"}"#, "http://b.c.s3.example"),
            (r#""bucket": "abc", "endpoints": {"s3": "http://127.0.0.1:9"}"#, "http://127.0.0.1:9/abc"),
            (
                r#""bucket": "abc", "use_path_style": true, "endpoints": {"s3": "https://s3.example/base/"}"#,
                "https://s3.example/base/abc",
            ),
        ];
        for (arguments, base) in table {
            assert_eq!(url(arguments, "env:/a b"), Ok(format!("{base}/env%3A/a%20b")));
            assert_eq!(url(arguments, "./a/../b"), Ok(format!("{base}/.%2Fa%2F..%2Fb")));
        }
    }

    #[test]
    fn kinds_of_bucket_that_are_not_built_are_named() {
        for (bucket, kind) in [("arn:aws:s3:eu-west-1:1:accesspoint/a", "ARN"), ("a--euw1-az1--x-s3", "directory")] {
            assert!(url(&format!(r#""bucket": "{bucket}""#), "key").unwrap_err().to_string().contains(kind));
        }
    }
}
