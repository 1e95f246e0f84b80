//! How paths are written into commands for the remote shell, so that they stay text.

use crate::failure::{Failure, Result};

/// The kind of system at the other end.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Platform {
    Unix,
    Windows,
}

impl Platform {
    /// A path as one word of a command. Commands start in the home directory, which is how `~/` is honoured.
    pub(crate) fn quote(self, path: &str) -> Result<String> {
        let path = match path.strip_prefix('~') {
            Some(rest) if rest.is_empty() || rest.starts_with('/') => &format!(".{rest}"),
            _ if path.starts_with('-') => &format!("./{path}"),
            _ => path,
        };
        let refuse =
            |what: &str| Failure::new(format!("A remote path must not contain {what}")).with(format!("{path:?}"));
        match self {
            _ if path.contains(char::is_control) => Err(refuse("control characters")),
            Self::Unix => Ok(format!("'{}'", path.replace('\'', r"'\''"))),
            // The shell may be cmd or PowerShell, and no escape works in both.
            Self::Windows if path.contains(['"', '%', '!', '$', '`', '“', '”', '„']) => {
                Err(refuse("quotes, %, !, $ or `"))
            }
            Self::Windows if path.chars().all(|c| c.is_alphanumeric() || r"/\:._-".contains(c)) => Ok(path.into()),
            Self::Windows => Ok(format!("\"{}\"", path.trim_end_matches('\\'))),
        }
    }

    /// The command that runs the script at a path.
    pub(crate) fn invocation(self, path: &str) -> Result<String> {
        if self == Self::Unix && !path.contains('/') { self.quote(&format!("./{path}")) } else { self.quote(path) }
    }
}

#[cfg(test)]
mod tests {
    use super::Platform::{Unix, Windows};

    #[test]
    fn paths_become_one_word_or_are_refused() {
        assert_eq!(Unix.quote("~/it's").unwrap(), r"'./it'\''s'");
        assert_eq!(Unix.quote("-r").unwrap(), "'./-r'");
        assert_eq!(Unix.invocation("job.sh").unwrap(), "'./job.sh'");
        assert_eq!(Windows.quote("C:/temp/a.cmd").unwrap(), "C:/temp/a.cmd");
        assert_eq!(Windows.quote(r"C:\a & b\").unwrap(), r#""C:\a & b""#);
        assert!(Windows.quote("%TEMP%").is_err() && Unix.quote("a\nb").is_err());
    }
}
