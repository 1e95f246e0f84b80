//! Modules in buckets are read with the credentials that the backends use.

use orogen_backends::{Arguments, aws, google};
use orogen_install::{CloudAccess, S3Object};
use orogen_value::Value;

pub struct Clouds;

impl CloudAccess for Clouds {
    fn read_s3(&self, object: S3Object) -> Result<Vec<u8>, String> {
        let arguments =
            Value::object(object.settings.into_iter().map(|(name, text)| (name.into(), Value::string(text))));
        let client = aws::Client::new(aws::Settings::read(Arguments(&arguments))?);
        let response = client.send(&aws::Request {
            service: "s3",
            method: Default::default(),
            url: object.url,
            headers: Vec::new(),
            body: &[],
        })?;
        if response.status.is_success() {
            Ok(response.body)
        } else {
            Err(format!("S3 answered {}", aws::ServiceError::of(&response)))
        }
    }

    fn google_token(&self) -> Result<Option<String>, String> {
        google::default_token()
    }
}
