//! Why TLS has failed, in words that say what to change.
//!
//! They hold no time of day, because a dialer reports a reason again whenever it differs.

use std::io;
use std::time::{Duration, UNIX_EPOCH};

use rustls::pki_types::UnixTime;
use rustls::{AlertDescription, CertificateError, Error, InvalidMessage};

use crate::notice::printable;

pub(super) fn as_error(error: &Error) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, of(error))
}

fn of(error: &Error) -> String {
    use InvalidMessage::{InvalidContentType, UnknownProtocolVersion};
    match error {
        Error::InvalidCertificate(error) => format!("its certificate {}", of_certificate(error)),
        Error::InvalidCertRevocationList(_) => {
            "the revocation list for its certificate is not signed by its authority, or that one's \
             keyUsage lacks cRLSign"
                .to_owned()
        }
        Error::NoCertificatesPresented => "it has no certificate, and one is required".to_owned(),
        Error::InvalidMessage(InvalidContentType | UnknownProtocolVersion) => {
            "it speaks no TLS: use tls:// at both ends, or tcp:// at both".to_owned()
        }
        Error::PeerIncompatible(why) => {
            format!("it has no TLS version or cipher in common with this end ({why:?})")
        }
        Error::AlertReceived(alert) => of_alert(*alert),
        _ => format!("TLS has failed: {error}"),
    }
}

fn of_alert(alert: AlertDescription) -> String {
    let cause = match alert {
        AlertDescription::CertificateRequired => {
            return "it requires a certificate, and this end has no certificate".to_owned();
        }
        AlertDescription::CertificateExpired => "expired, or not valid yet",
        AlertDescription::CertificateRevoked => "revoked",
        AlertDescription::UnknownCA => "unknown authority",
        AlertDescription::DecryptError => "unknown authority, or a bad signature",
        AlertDescription::BadCertificate => "wrong name, or damaged",
        AlertDescription::UnsupportedCertificate => "its extendedKeyUsage does not allow this",
        AlertDescription::CertificateUnknown => "not acceptable, as a CA's own certificate is",
        _ => return format!("it has ended TLS with the alert {alert:?}"),
    };
    format!("it refuses this end's certificate: {cause}")
}

/// The rest of a sentence about a certificate.
pub(super) fn of_certificate(error: &CertificateError) -> String {
    use CertificateError::*;
    let date = |time: &UnixTime| {
        humantime::format_rfc3339_seconds(UNIX_EPOCH + Duration::from_secs(time.as_secs()))
    };
    match error {
        ExpiredContext { not_after, .. } => format!("expired at {}", date(not_after)),
        Expired => "has expired".to_owned(),
        NotValidYetContext { not_before, .. } => {
            format!("is not valid before {}; check the clocks", date(not_before))
        }
        NotValidForNameContext { expected, presented } => {
            // Each is like `DnsName("hall")`.
            let plain = |name: &String| {
                let inner = name.split_once('(').map_or(&**name, |(_, inner)| inner);
                printable(inner.trim_matches(['"', ')']).into())
            };
            let names: Vec<_> = presented.iter().take(8).map(plain).collect();
            let names = if names.is_empty() { "none".to_owned() } else { names.join(", ") };
            let expected = expected.to_str();
            format!(
                "has the wrong name: {expected} is not in its subjectAltName, which has {names}"
            )
        }
        Revoked => "is revoked, or an intermediate one is".to_owned(),
        UnknownIssuer => "is from an unknown authority, or lacks an intermediate one".to_owned(),
        BadSignature => "is from an unknown authority that has the name of a known one".to_owned(),
        InvalidPurpose | InvalidPurposeContext { .. } => {
            "has an extendedKeyUsage that does not allow this".to_owned()
        }
        BadEncoding => "is damaged".to_owned(),
        UnsupportedSignatureAlgorithmContext { .. }
        | UnsupportedSignatureAlgorithmForPublicKeyContext { .. } => {
            "is signed in a way that is not supported, such as with SHA-1 or P-521".to_owned()
        }
        Other(other) => match other.0.downcast_ref() {
            Some(webpki::Error::CaUsedAsEndEntity) => {
                "is that of a CA: make it with basicConstraints=CA:FALSE".to_owned()
            }
            Some(webpki::Error::UnsupportedCertVersion) => {
                "is of X.509 version 1: make it with an extension, such as subjectAltName"
                    .to_owned()
            }
            _ => format!("is not acceptable: {other}"),
        },
        _ => format!("is not acceptable: {error}"),
    }
}
