//! Revocation lists: for rustls to check handshakes against, and for the links that are up already.

use std::path::Path;

use rustls::pki_types::{CertificateDer, CertificateRevocationListDer};
use webpki::{CertRevocationList, EndEntityCert, Error, OwnedCertRevocationList};

use super::pem;

#[derive(Default)]
pub(super) struct Revocations {
    pub(super) encoded: Vec<CertificateRevocationListDer<'static>>,
    lists: Vec<CertRevocationList<'static>>,
}

impl Revocations {
    pub(super) fn load(path: &Path) -> Result<Self, String> {
        let encoded: Vec<CertificateRevocationListDer<'_>> =
            pem::blocks(path, &pem::read(path)?, "X509 CRL")?;
        let mut lists = Vec::<CertRevocationList<'_>>::new();
        for (position, list) in encoded.iter().enumerate() {
            let wrong = |what| format!("{}: its list {} {what}", path.display(), position + 1);
            let list: CertRevocationList<'_> =
                OwnedCertRevocationList::from_der(list).map_err(|it| wrong(fault(&it)))?.into();
            // rustls would look at the first alone.
            if lists.iter().any(|other| scope(other) == scope(&list)) {
                return Err(wrong("is from the same authority as one above: keep only the newest"));
            }
            lists.push(list);
        }
        Ok(Self { encoded, lists })
    }

    pub(super) fn contains(&self, certificate: &CertificateDer<'_>) -> bool {
        self.lists.iter().any(|list| {
            EndEntityCert::try_from(certificate).is_ok_and(|it| {
                it.issuer() == list.issuer() && matches!(list.find_serial(it.serial()), Ok(Some(_)))
            })
        })
    }
}

/// The certificates that a list is about.
fn scope<'a>(list: &'a CertRevocationList<'_>) -> (&'a [u8], Option<&'a [u8]>) {
    (list.issuer(), list.issuing_distribution_point())
}

fn fault(error: &Error) -> &'static str {
    match error {
        Error::UnsupportedDeltaCrl | Error::UnsupportedIndirectCrl => {
            "is a delta or indirect one, which is not supported"
        }
        _ => "is damaged, or not of version 2, which `openssl ca` writes only with a `crlnumber`",
    }
}
