//! Modules in buckets are read with the credentials that the backends use.

use orogen_backends::{Arguments, aws, google};
use orogen_install::{CloudAccess, S3Object};
use orogen_value::Value;

use crate::context::process_env;

pub struct Clouds;

impl CloudAccess for Clouds {
    fn read_s3(&self, object: S3Object) -> Result<Vec<u8>, String> {
        let arguments =
            Value::object(object.settings.into_iter().map(|(name, text)| (name.into(), Value::string(text))));
        aws::read_object(Arguments::new(&arguments, &process_env()), object.url).map_err(|error| error.to_string())
    }

    fn google_token(&self) -> Result<Option<String>, String> {
        google::default_token(&process_env()).map_err(|error| error.to_string())
    }
}
