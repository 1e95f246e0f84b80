use orogen_install::{CloudCredentials, S3Object};

pub struct Clouds;

impl CloudCredentials for Clouds {
    fn sign_s3(&self, _: &S3Object) -> Result<Vec<(String, String)>, String> {
        Err("S3 module sources are not supported".into())
    }

    fn google_token(&self) -> Result<Option<String>, String> {
        Err("GCS module sources are not supported".into())
    }
}
