//! The phrases that wrappers look for in prose, and would not find across the end of a line.

/// Terratest knows a plan that changes only outputs by the first. The others make it or Terragrunt try again.
const UNBROKEN: &[&str] = &[
    "without changing any real infrastructure",
    "429 Too Many Requests",
    "Client.Timeout exceeded while awaiting headers",
    "Connection closed by remote host",
    "NoSuchBucket: The specified bucket does not exist",
    "TLS handshake timeout",
    "The requested URL returned error: 429",
    "connection reset by peer",
    "context deadline exceeded",
    "read: connection reset by peer",
    "request to update this alarm is in progress",
    "timeout while waiting for plugin to start",
    "transport is closing",
];

/// The parts of a line between its spaces, where each such phrase counts as one word.
pub(crate) fn words(line: &str) -> impl Iterator<Item = &str> {
    let mut rest = Some(line);
    std::iter::from_fn(move || {
        let text = rest?;
        let bare = text.strip_prefix('(').unwrap_or(text);
        let tail = UNBROKEN.iter().find_map(|phrase| bare.strip_prefix(phrase)).unwrap_or(text);
        rest = tail.split_once(' ').map(|(_, after)| after);
        Some(rest.map_or(text, |after| &text[..text.len() - after.len() - 1]))
    })
}

#[cfg(test)]
mod tests {
    use crate::Style;

    #[test]
    fn a_phrase_is_kept_whole_at_every_width() {
        let text = "é  a (context deadline exceeded) b read: connection reset by peer. ";
        for width in 1..text.len() {
            let wrapped = Style { width, ..Style::default() }.wrapped(text);
            assert!(wrapped.contains("(context deadline exceeded)"), "{wrapped}");
            assert!(wrapped.contains("read: connection reset by peer."), "{wrapped}");
            assert!(wrapped.split_whitespace().eq(text.split_whitespace()), "{wrapped}");
        }
    }
}
