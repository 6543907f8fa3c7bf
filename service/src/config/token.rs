//! The server's secret, which only the environment holds.

use std::ffi::OsStr;

use subtle::ConstantTimeEq;

use super::{Config, ConfigError};

/// Text that a header can carry. It has no `Debug` or `Display`, so that it can't reach a log.
pub(crate) struct Token(String);

impl Token {
    /// Reads a variable, or says what is wrong with it. Space around the token is dropped.
    pub fn from_env(name: impl AsRef<OsStr>) -> Result<Self, &'static str> {
        let value = std::env::var_os(name).ok_or("is not set")?;
        match value.to_str().map(str::trim) {
            Some("") => Err("is empty"),
            Some(token) if token.bytes().all(|byte| matches!(byte, b' '..=b'~')) => {
                Ok(Self(token.to_owned()))
            }
            _ => Err("is not printable ASCII"),
        }
    }

    #[cfg(feature = "fuzzing")]
    pub fn new(text: &str) -> Self {
        Self(text.into())
    }

    /// Whether a client has given this token. The time taken tells nothing but its length.
    pub fn is(&self, given: &[u8]) -> bool {
        given.ct_eq(self.0.as_bytes()).into()
    }

    pub fn expose(&self) -> &str {
        &self.0
    }
}

impl Config {
    /// The token in the variable that `server.token_env` names, if it names one.
    pub(crate) fn token(&self) -> Result<Option<Token>, ConfigError> {
        // The name isn't shown, in case it is the token itself, put there by mistake.
        let refused =
            |why| self.error("server.token_env", format!("the variable that it names {why}"));
        self.server.token_env.as_ref().map(Token::from_env).transpose().map_err(refused)
    }
}
