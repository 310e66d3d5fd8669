//! Tokens and keys, which come from a file or the environment and are never shown.

use std::fmt;
use std::fs::File;
use std::io::Read;
use std::path::Path;

use rebeca_core::{AccessError, MAX_TOKEN, MIN_TOKEN};

use crate::ConfigError;

/// Far more than any token or key, and little enough to read at once.
const MAX_BYTES: u64 = 4096;

/// A token or a key. Neither `Debug` nor an error shows any of it.
#[derive(Clone, PartialEq, Eq)]
pub struct Secret(Box<[u8]>);

impl fmt::Debug for Secret {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Secret")
    }
}

impl Secret {
    /// A copy of these bytes, as they are.
    pub fn new(bytes: &[u8]) -> Self {
        Self(bytes.into())
    }

    /// The one line of a file, without the blanks around it.
    pub fn from_file(path: &Path) -> Result<Self, ConfigError> {
        let (mut bytes, name) = (Vec::new(), path.display());
        let read = File::open(path).and_then(|it| it.take(MAX_BYTES + 1).read_to_end(&mut bytes));
        // People put the secret itself in the place of the path.
        let may_be_secret = path.file_name().is_some_and(|it| it.len() >= MIN_TOKEN)
            && path.extension().is_none()
            && !path.exists();
        read.map_err(|error| match may_be_secret {
            true => ConfigError(format!("cannot read the file of that name: {error}")),
            false => ConfigError(format!("cannot read {name}: {error}")),
        })?;
        Self::from_line(&bytes).map_err(|what| ConfigError(format!("{name} {what}")))
    }

    /// The value of an environment variable, likewise.
    pub fn from_environment(variable: &str) -> Result<Self, ConfigError> {
        let value = std::env::var_os(variable).ok_or("is not set");
        let secret = value.and_then(|value| Self::from_line(value.as_encoded_bytes()));
        // People put the secret itself in the place of the name.
        let is_name = variable.bytes().all(|it| it.is_ascii_uppercase() || it == b'_');
        secret.map_err(|what| match is_name {
            true => ConfigError(format!("the environment variable {variable} {what}")),
            false => ConfigError(format!("the environment variable of that name {what}")),
        })
    }

    fn from_line(bytes: &[u8]) -> Result<Self, &'static str> {
        if bytes.len() as u64 > MAX_BYTES {
            return Err("is too long for a secret");
        }
        let text = str::from_utf8(bytes).ok().filter(|text| !text.contains('\0'));
        match text.ok_or("is not text in UTF-8")?.trim_start_matches('\u{feff}').trim() {
            "" => Err("is blank"),
            line if line.contains(['\n', '\r']) => Err("has more than one line"),
            line => Ok(Self::new(line.as_bytes())),
        }
    }

    /// Itself, if it is of the length of a token.
    #[doc(hidden)]
    pub fn into_token(self) -> Result<Self, ConfigError> {
        match self.0.len() {
            MIN_TOKEN..=MAX_TOKEN => Ok(self),
            _ => Err(ConfigError(AccessError::Token.to_string())),
        }
    }

    /// The bytes, for whoever sends or compares them.
    pub fn expose(&self) -> &[u8] {
        &self.0
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_secret_is_one_line_of_text_and_is_not_shown() {
        let secret = Secret::from_line("\u{feff} sesame\u{a0}\r\n\r\n".as_bytes()).unwrap();
        assert_eq!((secret.expose(), format!("{secret:?}").as_str()), (&b"sesame"[..], "Secret"));
        for wrong in [&b" \n"[..], b"a\nb", b"\xff\xfea\0", b"a\0", &[b'a'; 5000]] {
            assert!(Secret::from_line(wrong).is_err());
        }
    }
}
