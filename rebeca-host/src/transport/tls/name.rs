//! The names that a verified certificate proves.
//!
//! webpki gives the subject only as DER, and a second parser of certificates is too much for one
//! field.

use rustls::pki_types::CertificateDer;
use webpki::EndEntityCert;

const OBJECT_IDENTIFIER: u8 = 6;
/// 2.5.4.3
const COMMON_NAME: &[u8] = &[0x55, 4, 3];
/// UTF8String, PrintableString, TeletexString and IA5String.
const TEXT: [u8; 4] = [12, 19, 20, 22];

/// The subject's last common name, and then the DNS names among its alternative names.
pub(super) fn of(certificate: &CertificateDer<'_>) -> Vec<String> {
    let Ok(certificate) = EndEntityCert::try_from(certificate) else { return Vec::new() };
    let attributes = elements(certificate.subject()).flat_map(|(_, set)| elements(set));
    let common_names = attributes.filter_map(|(_, attribute)| {
        let mut parts = elements(attribute);
        parts.next().filter(|&kind| kind == (OBJECT_IDENTIFIER, COMMON_NAME)).and(parts.next())
    });
    let text = |(tag, name)| str::from_utf8(name).ok().filter(|_| TEXT.contains(&tag));
    let names = common_names.last().and_then(text).into_iter().chain(certificate.valid_dns_names());
    names.map(str::to_owned).collect()
}

/// The tag and the content of each DER element, up to the first that is not well formed.
fn elements(mut bytes: &[u8]) -> impl Iterator<Item = (u8, &[u8])> {
    std::iter::from_fn(move || {
        let (tag, length, rest) = match *bytes {
            [tag, length @ ..=0x7f, ref rest @ ..] | [tag, 0x81, length, ref rest @ ..] => {
                (tag, length.into(), rest)
            }
            [tag, 0x82, high, low, ref rest @ ..] => (tag, u16::from_be_bytes([high, low]), rest),
            _ => return None,
        };
        let content;
        (content, bytes) = rest.split_at_checked(length.into())?;
        Some((tag, content))
    })
}
