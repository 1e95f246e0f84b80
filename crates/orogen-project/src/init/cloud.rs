//! Modules in buckets are read with the credentials that the backends use.

use orogen_backends::{Arguments, aws, google};
use orogen_host::Env;
use orogen_install::{CloudAccess, S3Object};
use orogen_value::Value;

pub struct Clouds<'a>(pub &'a Env);

impl CloudAccess for Clouds<'_> {
    fn read_s3(&self, object: S3Object) -> Result<Vec<u8>, String> {
        let arguments =
            Value::object(object.settings.into_iter().map(|(name, text)| (name.into(), Value::string(text))));
        aws::read_object(Arguments::new(&arguments, self.0), object.url).map_err(|error| error.to_string())
    }

    fn google_headers(&self) -> Result<Vec<(String, String)>, String> {
        google::default_headers(self.0).map_err(|error| error.to_string())
    }
}
