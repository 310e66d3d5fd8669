//! Certificates and keys in PEM files. An error names the file, and never shows what is in it.

use std::path::Path;

use rustls::crypto::CryptoProvider;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::sign::CertifiedKey;
use rustls::{Error, RootCertStore};

use super::cause;
use crate::watched::read_lines;

/// The blocks of one kind, of which there must be one at least.
pub(super) fn blocks<T: PemObject>(path: &Path, text: &str, kind: &str) -> Result<Vec<T>, String> {
    let problem = match T::pem_slice_iter(text.as_bytes()).collect::<Result<Vec<_>, _>>() {
        Ok(blocks) if !blocks.is_empty() => return Ok(blocks),
        Ok(_) if !text.contains("-----BEGIN ") => {
            "this is not PEM in UTF-8: no line starts with -----BEGIN; \
             openssl converts DER and PKCS#12"
                .into()
        }
        Ok(_) => format!("it has no -----BEGIN {kind}----- block"),
        Err(_) => "a PEM block is damaged or cut short".to_owned(),
    };
    Err(format!("{}: {problem}", path.display()))
}

pub(super) fn read(path: &Path) -> Result<String, String> {
    let text = read_lines(path)?.join("\n");
    // A file without a last line break may have been joined to another.
    Ok(text.replace("----------BEGIN ", "-----\n-----BEGIN "))
}

/// The revoked ones are left out, since rustls holds no authority to a list.
pub(super) fn authorities(
    path: &Path,
    is_revoked: impl Fn(&CertificateDer<'_>) -> bool,
) -> Result<RootCertStore, String> {
    let mut roots = RootCertStore::empty();
    let certificates: Vec<CertificateDer<'_>> = blocks(path, &read(path)?, "CERTIFICATE")?;
    for (position, certificate) in certificates.into_iter().enumerate() {
        let damaged =
            |_| format!("{}: its certificate {} is damaged", path.display(), position + 1);
        if !is_revoked(&certificate) {
            roots.add(certificate).map_err(damaged)?;
        }
    }
    if roots.is_empty() {
        return Err(format!("{}: every authority in it is revoked", path.display()));
    }
    Ok(roots)
}

/// Without a file of its own, the key is in the chain's.
pub(super) fn certified_key(
    chain_path: &Path,
    key_path: Option<&Path>,
    provider: &CryptoProvider,
) -> Result<CertifiedKey, String> {
    let chain_text = read(chain_path)?;
    let key_text = key_path.map(read).transpose()?;
    let (key_text, key_path) =
        (key_text.as_ref().unwrap_or(&chain_text), key_path.unwrap_or(chain_path));
    let (chain_name, key_name) = (chain_path.display(), key_path.display());
    if key_text.contains("BEGIN ENCRYPTED PRIVATE KEY") || key_text.contains("Proc-Type: 4,ENC") {
        return Err(format!(
            "{key_name}: the key is encrypted; write it without a passphrase, \
             with `openssl pkey -in FILE -out PLAIN`"
        ));
    }
    let chain = blocks(chain_path, &chain_text, "CERTIFICATE")?;
    let key: PrivateKeyDer<'_> = blocks(key_path, key_text, "PRIVATE KEY")?.swap_remove(0);
    CertifiedKey::from_der(chain, key, provider).map_err(|error| match error {
        Error::InconsistentKeys(_) => {
            format!("{key_name}: this is not the key of the first certificate in {chain_name}")
        }
        Error::InvalidCertificate(error) => {
            format!("{chain_name}: the certificate {}", cause::of_certificate(&error))
        }
        _ => format!(
            "{key_name}: the key is damaged, or is none of RSA with 2048 to 4096 bits, \
             P-256, P-384 and Ed25519"
        ),
    })
}
