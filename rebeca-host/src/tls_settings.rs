//! The files for `tls://` links, and the `[tls]` section that names them.

use std::path::{self, Path, PathBuf};

use rebeca_toml::{Item, Outcome, Problem, boolean, problem, text};

/// The PEM files for a node's `tls://` links. Those that change are read again for the next link.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct TlsSettings {
    /// The authorities that vouch for the brokers which it connects to. By default the system's.
    pub ca_file: Option<PathBuf>,
    /// Its own certificate, followed by any intermediate ones. A listener needs one.
    pub certificate_file: Option<PathBuf>,
    /// That certificate's private key. By default it is in the certificate's file.
    pub key_file: Option<PathBuf>,
    /// The authorities that vouch for its clients. With this, a listener demands a certificate.
    pub client_ca_file: Option<PathBuf>,
    /// Revocation lists, for clients and for the brokers which it connects to.
    pub revocation_file: Option<PathBuf>,
    /// A client may also come without a certificate, and so prove no identity by one.
    pub client_certificate_optional: bool,
}

impl TlsSettings {
    pub(crate) const KEYS: [&str; 6] = [
        "ca_file",
        "certificate_file",
        "key_file",
        "client_ca_file",
        "revocation_file",
        "client_certificate_optional",
    ];

    /// Takes over whatever `other` sets. A key goes with its certificate.
    #[doc(hidden)]
    pub fn merge(&mut self, other: Self) {
        if other.certificate_file.is_some() || other.key_file.is_some() {
            self.key_file = other.key_file;
        }
        self.certificate_file = other.certificate_file.or(self.certificate_file.take());
        self.ca_file = other.ca_file.or(self.ca_file.take());
        self.client_ca_file = other.client_ca_file.or(self.client_ca_file.take());
        self.revocation_file = other.revocation_file.or(self.revocation_file.take());
        self.client_certificate_optional |= other.client_certificate_optional;
    }

    /// Whether nobody gets through a listener without a certificate.
    pub(crate) fn authenticates_clients(&self) -> bool {
        self.client_ca_file.is_some() && !self.client_certificate_optional
    }

    fn paths(&mut self) -> impl Iterator<Item = &mut PathBuf> {
        [
            &mut self.ca_file,
            &mut self.certificate_file,
            &mut self.key_file,
            &mut self.client_ca_file,
            &mut self.revocation_file,
        ]
        .into_iter()
        .flatten()
    }

    pub(crate) fn beside(mut self, folder: &Path) -> Self {
        self.paths().for_each(|path| *path = folder.join(&*path));
        self
    }

    /// With paths that a change of the working directory does not affect.
    pub(crate) fn checked(&self) -> Result<Self, String> {
        let mut settings = self.clone();
        for path in settings.paths() {
            // The next error would show it.
            if path.to_string_lossy().contains("-----BEGIN") {
                return Err("TLS takes the paths of PEM files, and not their content".to_owned());
            }
            *path = path::absolute(&*path).map_err(|error| format!("a TLS file: {error}"))?;
        }
        if settings.key_file.is_some() && settings.certificate_file.is_none() {
            return Err("a TLS key is of no use without its certificate".to_owned());
        }
        Ok(settings)
    }

    pub(crate) fn read(item: &Item<'_>, unknown: impl Fn(&str) -> String) -> Outcome<Self> {
        let table = item.get_ref().as_table();
        let mut settings = Self::default();
        for (key, item) in table.ok_or_else(|| problem(item, "expected a section, as [tls]"))? {
            match key.get_ref().as_ref() {
                "ca_file" => settings.ca_file = Some(file(item)?),
                "certificate_file" => settings.certificate_file = Some(file(item)?),
                "key_file" => settings.key_file = Some(file(item)?),
                "client_ca_file" => settings.client_ca_file = Some(file(item)?),
                "revocation_file" => settings.revocation_file = Some(file(item)?),
                "client_certificate_optional" => {
                    settings.client_certificate_optional = boolean(item)?
                }
                other => return Err(Problem { span: key.span(), what: unknown(other) }),
            }
        }
        Ok(settings)
    }
}

pub(crate) fn file(item: &Item<'_>) -> Outcome<PathBuf> {
    match text(item, "folder/file")? {
        path if path.is_empty() || path.contains(char::is_control) => {
            Err(problem(item, "expected the path of a file"))
        }
        path if path.starts_with('~') => {
            Err(problem(item, "~ is not expanded here; write the path out"))
        }
        path => Ok(path.into()),
    }
}
