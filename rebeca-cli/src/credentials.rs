//! The options that name certificates, keys and tokens.

use std::path::PathBuf;

use rebeca_host::{Secret, TlsSettings};

use crate::message::{Error, Result};

const TOKEN_VARIABLE: &str = "REBECA_TOKEN";

/// What both ends of a link may need.
#[derive(Clone, clap::Args)]
pub(crate) struct CredentialOptions {
    /// For tls://: the authorities that vouch for the brokers to connect to, as PEM [default: the system's]
    #[arg(long, value_name = "FILE")]
    tls_ca: Option<PathBuf>,
    /// For tls://: its own certificate, followed by any intermediate ones, as PEM
    #[arg(long, value_name = "FILE")]
    tls_cert: Option<PathBuf>,
    /// That certificate's private key, as PEM [default: in the certificate's file]
    #[arg(long, value_name = "FILE")]
    tls_key: Option<PathBuf>,
    /// For tls://: lists of revoked certificates, as PEM
    #[arg(long, value_name = "FILE")]
    tls_crl: Option<PathBuf>,
    /// For serial:// and udp:// with ?psk: pre-shared keys, with a line NAME:HEX for each
    #[arg(long, value_name = "FILE")]
    pub(crate) psk_file: Option<PathBuf>,
    /// A file with the token that proves who this is [default: the variable REBECA_TOKEN, if it is set]
    #[arg(long, value_name = "FILE")]
    token_file: Option<PathBuf>,
    /// Send the token to another machine although the link is not encrypted
    #[arg(long)]
    pub(crate) allow_unencrypted_token: bool,
}

impl CredentialOptions {
    /// `configured` is that of a file, which goes before the environment's.
    pub(crate) fn token(&self, configured: Option<Secret>) -> Result<Option<Secret>> {
        let is_set = std::env::var_os(TOKEN_VARIABLE).is_some_and(|it| !it.is_empty());
        let read = match &self.token_file {
            Some(path) => Secret::from_file(path),
            None if is_set && configured.is_none() => Secret::from_environment(TOKEN_VARIABLE),
            None => return Ok(configured),
        };
        read.and_then(Secret::into_token).map(Some).map_err(Error::new)
    }

    pub(crate) fn tls(&self) -> TlsSettings {
        let mut tls = TlsSettings::default();
        tls.ca_file.clone_from(&self.tls_ca);
        tls.certificate_file.clone_from(&self.tls_cert);
        tls.key_file.clone_from(&self.tls_key);
        tls.revocation_file.clone_from(&self.tls_crl);
        tls
    }
}
