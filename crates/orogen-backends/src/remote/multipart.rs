//! Several requests in one, as Cloud Storage and Azure take them: a `multipart/mixed` body of HTTP messages.

pub const CONTENT_TYPE: &str = "multipart/mixed; boundary=batch_of_orogen";
const BOUNDARY: &str = "--batch_of_orogen";

/// A request with no body. Its parts are escaped already.
pub struct Part {
    pub target: String,
    pub headers: Vec<(String, String)>,
}

pub fn deletions(parts: &[Part]) -> String {
    let mut body = String::new();
    for (index, Part { target, headers }) in parts.iter().enumerate() {
        body += &format!("{BOUNDARY}\r\nContent-Type: application/http\r\nContent-Transfer-Encoding: binary\r\n");
        body += &format!("Content-ID: {index}\r\n\r\nDELETE {target} HTTP/1.1\r\n");
        for (name, value) in headers {
            body += &format!("{name}: {value}\r\n");
        }
        body += "Content-Length: 0\r\n\r\n";
    }
    body + BOUNDARY + "--\r\n"
}

/// Whether an answer says of so many objects that they were deleted.
pub fn confirms(answer: &[u8], count: usize) -> bool {
    String::from_utf8_lossy(answer).lines().filter(|line| line.starts_with("HTTP/1.1 2")).count() == count
}
