//! Where a service is: at an endpoint that the user gives, or else at the host that AWS's rules give.

use url::Url;

use super::Client;
use crate::error::{BackendError, invalid};
use crate::http::parse_url;

/// How the names of a partition's regions start, its domain, and its dual-stack domain.
const PARTITIONS: [(&str, &str, &str); 6] = [
    ("cn-", "amazonaws.com.cn", "api.amazonwebservices.com.cn"),
    ("eusc-", "amazonaws.eu", "api.amazonwebservices.eu"),
    ("us-iso-", "c2s.ic.gov", "api.aws.ic.gov"),
    ("us-isob-", "sc2s.sgov.gov", "api.aws.scloud"),
    ("eu-isoe-", "cloud.adc-e.uk", "api.cloud-aws.adc-e.uk"),
    ("us-isof-", "csp.hci.ic.gov", "api.aws.hci.ic.gov"),
];
/// The commercial regions and GovCloud.
const USUAL_PARTITION: (&str, &str, &str) = ("", "amazonaws.com", "api.aws");

/// A region, and which of its hosts are wanted.
pub struct Place {
    pub region: String,
    pub use_fips: bool,
    pub use_dual_stack: bool,
}

impl Place {
    /// Older configurations ask for FIPS in the region's name.
    fn new(region: &str, use_fips: bool, use_dual_stack: bool) -> Self {
        let plain = region.strip_prefix("fips-").or(region.strip_suffix("-fips"));
        let use_fips = use_fips || plain.is_some();
        let region = match plain.unwrap_or(region) {
            "aws-global" => "us-east-1",
            region => region,
        };
        Self { region: region.to_owned(), use_fips, use_dual_stack }
    }

    fn host(&self, service: &str) -> Result<String, BackendError> {
        let Self { region, use_fips, use_dual_stack } = self;
        if !region.bytes().all(|byte| byte == b'-' || byte.is_ascii_alphanumeric()) {
            return Err(invalid(format!("{region:?} is not the name of a region")));
        }
        let partition = PARTITIONS.into_iter().find(|(start, ..)| region.starts_with(start));
        let (_, domain, dual_stack_domain) = partition.unwrap_or(USUAL_PARTITION);
        let fips = if *use_fips { "-fips" } else { "" };
        Ok(match (service, use_dual_stack) {
            ("s3", _) if *use_fips && region.starts_with("cn-") => {
                return Err(invalid(format!("S3 has no FIPS endpoint in {region}")));
            }
            // S3 had dual-stack names before the other services settled on theirs.
            ("s3", true) => format!("s3{fips}.dualstack.{region}.{domain}"),
            (_, true) => format!("{service}{fips}.{region}.{dual_stack_domain}"),
            // The usual hosts of these meet FIPS there, and they have no others.
            ("sts" | "dynamodb", false) if region.starts_with("us-gov-") => format!("{service}.{region}.{domain}"),
            (_, false) => format!("{service}{fips}.{region}.{domain}"),
        })
    }
}

impl Client {
    /// Where requests to a service go, and the region that they are signed for.
    pub fn place(&self, service: &str) -> Result<Place, BackendError> {
        let settings = self.settings();
        let own = if service == "sts" { settings.sts_region.as_deref() } else { None };
        let region = own.or(settings.region.as_deref()).or_else(|| self.profiles().region());
        let region = region.ok_or_else(|| invalid("no AWS region is set in region, AWS_REGION or the profile"))?;
        let use_fips = settings.use_fips.unwrap_or_else(|| self.profiles().is_on("use_fips_endpoint"));
        let use_dual_stack = settings.use_dual_stack.unwrap_or_else(|| self.profiles().is_on("use_dualstack_endpoint"));
        Ok(Place::new(region, use_fips, use_dual_stack))
    }

    /// The base URL of a service.
    pub fn endpoint(&self, service: &str) -> Result<Url, BackendError> {
        match self.custom_endpoint(service)? {
            Some(url) => Ok(url),
            None => parse_url("the region's endpoint", &format!("https://{}/", self.place(service)?.host(service)?)),
        }
    }

    /// The URL that an argument, the environment or the profile gives for a service, if any.
    pub fn custom_endpoint(&self, service: &str) -> Result<Option<Url>, BackendError> {
        let Some(text) = self.own_endpoint(service).or_else(|| self.shared_endpoint(service)) else { return Ok(None) };
        let scheme = if text.contains("://") { "" } else { "https://" };
        parse_url(&format!("the endpoint for {service}"), &format!("{scheme}{text}")).map(Some)
    }

    /// From the argument, or from the variables that stand in for it.
    fn own_endpoint(&self, service: &str) -> Option<&str> {
        let (settings, name) = (self.settings(), service.to_ascii_uppercase());
        let given = settings.endpoints.get(service).map(String::as_str).filter(|url| !url.is_empty());
        let variables = [format!("AWS_ENDPOINT_URL_{name}"), format!("AWS_{name}_ENDPOINT")];
        given.or_else(|| variables.iter().find_map(|name| settings.env.var(name)))
    }

    /// From the settings that all AWS tools share.
    fn shared_endpoint(&self, service: &str) -> Option<&str> {
        let (env, profiles) = (&self.settings().env, self.profiles());
        let is_ignored = match env.var("AWS_IGNORE_CONFIGURED_ENDPOINT_URLS") {
            Some(value) => value.eq_ignore_ascii_case("true"),
            None => profiles.is_on("ignore_configured_endpoint_urls"),
        };
        if is_ignored { None } else { env.var("AWS_ENDPOINT_URL").or(profiles.endpoint(service)) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn hosts_are_those_that_botocore_gives() {
        let rows: Vec<_> = include_str!("endpoints.txt").lines().filter(|line| !line.starts_with('#')).collect();
        assert!(rows.len() > 30);
        for row in rows {
            let words: Vec<_> = row.split(' ').collect();
            let found = [(false, false), (true, false), (false, true), (true, true)].map(|(fips, dual_stack)| {
                Place::new(words[1], fips, dual_stack).host(words[0]).unwrap_or_else(|_| "-".into())
            });
            assert_eq!(found[..], words[2..]);
        }
    }

    #[test]
    fn a_region_may_ask_for_fips_and_names_no_other_domain() {
        for region in ["fips-us-east-2", "us-east-2-fips"] {
            let place = Place::new(region, false, false);
            assert_eq!((&*place.region, &*place.host("s3").unwrap()), ("us-east-2", "s3-fips.us-east-2.amazonaws.com"));
        }
        assert!(Place::new("other.test/", false, false).host("sts").is_err());
    }
}
