//! TLS over TCP: a node's certificates and authorities, from which each connection starts.

mod cause;
mod name;
mod pem;
mod revocation;
mod stream;

use std::io;
use std::sync::Arc;

use revocation::Revocations;
use rustls::client::{Resumption, WebPkiServerVerifier};
use rustls::crypto::{CryptoProvider, ring};
use rustls::pki_types::ServerName;
use rustls::server::{NoServerSessionStorage, WebPkiClientVerifier};
use rustls::sign::{CertifiedKey, SingleCertAndKey};
use rustls::{
    CertificateError, CipherSuite, ClientConfig, ClientConnection, RootCertStore, ServerConfig,
    ServerConnection,
};
use socket2::Socket;
pub(crate) use stream::TlsStream;

use crate::watched::Watched;
use crate::{Notice, TlsSettings};

const NO_CERTIFICATE: &str = "a tls:// listener needs a certificate and its key";

pub(crate) struct Tls {
    pub(crate) settings: TlsSettings,
    loaded: Watched<Loaded>,
}

/// No session is resumed, so every link has its certificates checked against what is in force.
struct Loaded {
    own: Option<Arc<CertifiedKey>>,
    revocations: Revocations,
    /// The system's authorities are read only once they are needed.
    client: Option<Arc<ClientConfig>>,
    server: Option<Arc<ServerConfig>>,
}

impl Tls {
    pub(crate) fn load(settings: &TlsSettings) -> Result<Self, String> {
        let settings = settings.checked()?;
        let files = [
            &settings.ca_file,
            &settings.client_ca_file,
            &settings.certificate_file,
            &settings.key_file,
            &settings.revocation_file,
        ];
        let loaded = Watched::new(files.into_iter().flatten(), || Loaded::new(&settings))?;
        if settings.revocation_file.as_ref().is_some_and(|it| it.is_file())
            && let Some(pipe) = files.into_iter().flatten().find(|it| !it.is_file())
        {
            return Err(format!(
                "{}: a pipe cannot be read again, so new revocation lists would not count; give a file",
                pipe.display()
            ));
        }
        Ok(Self { settings, loaded })
    }

    /// Reads the files again if they have changed.
    pub(crate) fn refresh(&mut self) -> Option<Notice> {
        self.loaded.refresh(|| Loaded::new(&self.settings))
    }

    pub(crate) fn check(&self, listens: bool) -> Result<(), &'static str> {
        if listens && self.loaded.current.server.is_none() { Err(NO_CERTIFICATE) } else { Ok(()) }
    }

    /// Fails if the other end has shown a certificate that is revoked by now.
    pub(crate) fn check_peer(&self, stream: &TlsStream) -> io::Result<()> {
        match stream.chain().iter().any(|it| self.loaded.current.revocations.contains(it)) {
            true => Err(cause::as_error(&CertificateError::Revoked.into())),
            false => Ok(()),
        }
    }

    pub(crate) fn accept(&self, socket: Socket) -> io::Result<TlsStream> {
        let config = self.loaded.current.server.clone();
        let connection = ServerConnection::new(config.ok_or(io::Error::other(NO_CERTIFICATE))?);
        Ok(TlsStream::new(socket, connection.map_err(io::Error::other)?.into()))
    }

    /// The other end has to prove that it is `name`.
    pub(crate) fn connect(&mut self, socket: Socket, name: &str) -> io::Result<TlsStream> {
        let loaded = &mut self.loaded.current;
        let config = match &loaded.client {
            Some(config) => config,
            None => {
                let config = client(system_roots()?, loaded.own.clone(), &loaded.revocations);
                loaded.client.insert(config.map_err(io::Error::other)?)
            }
        };
        let name = ServerName::try_from(name.to_owned())
            .map_err(|_| io::Error::other(format!("no certificate can be for the name {name}")))?;
        let connection = ClientConnection::new(config.clone(), name).map_err(io::Error::other)?;
        Ok(TlsStream::new(socket, connection.into()))
    }
}

impl Loaded {
    fn new(settings: &TlsSettings) -> Result<Self, String> {
        let own = settings.certificate_file.as_ref().map(|certificate| {
            pem::certified_key(certificate, settings.key_file.as_deref(), &provider()).map(Arc::new)
        });
        let own = own.transpose()?;
        let revocations = settings.revocation_file.as_deref().map(Revocations::load).transpose()?;
        let revocations = revocations.unwrap_or_default();
        let authorities = |path| pem::authorities(path, |it| revocations.contains(it));
        let roots = settings.ca_file.as_deref().map(authorities).transpose()?;
        let clients = settings.client_ca_file.as_deref().map(authorities).transpose()?;
        let client = roots.map(|roots| client(roots, own.clone(), &revocations)).transpose()?;
        let server = own.clone().map(|own| server(own, clients, &revocations, settings));
        Ok(Self { own, client, server: server.transpose()?, revocations })
    }
}

fn provider() -> Arc<CryptoProvider> {
    #[allow(deprecated, reason = "it has no post-quantum key exchange, but builds with cc alone")]
    let mut provider = ring::default_provider();
    // It is the fastest, and as strong as the key exchange.
    provider.cipher_suites.sort_by_key(|it| it.suite() != CipherSuite::TLS13_AES_128_GCM_SHA256);
    Arc::new(provider)
}

fn system_roots() -> io::Result<RootCertStore> {
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(rustls_native_certs::load_native_certs().certs);
    if roots.is_empty() {
        return Err(io::Error::other("unknown authority: the system trusts none; give a CA file"));
    }
    Ok(roots)
}

fn client(
    roots: RootCertStore,
    own: Option<Arc<CertifiedKey>>,
    revocations: &Revocations,
) -> Result<Arc<ClientConfig>, String> {
    let verifier = WebPkiServerVerifier::builder_with_provider(roots.into(), provider())
        .with_crls(revocations.encoded.iter().cloned())
        .allow_unknown_revocation_status()
        .build();
    let builder = ClientConfig::builder_with_provider(provider())
        .with_safe_default_protocol_versions()
        .map_err(|error| error.to_string())?
        .with_webpki_verifier(verifier.map_err(|error| error.to_string())?);
    let mut config = match own {
        Some(own) => builder.with_client_cert_resolver(Arc::new(SingleCertAndKey::from(own))),
        None => builder.with_no_client_auth(),
    };
    config.resumption = Resumption::disabled();
    Ok(Arc::new(config))
}

fn server(
    own: Arc<CertifiedKey>,
    clients: Option<RootCertStore>,
    revocations: &Revocations,
    settings: &TlsSettings,
) -> Result<Arc<ServerConfig>, String> {
    let verifier = match clients {
        None => WebPkiClientVerifier::no_client_auth(),
        Some(roots) => {
            // Anybody may call, and need not learn which authorities count here.
            let builder = WebPkiClientVerifier::builder_with_provider(roots.into(), provider())
                .clear_root_hint_subjects()
                .with_crls(revocations.encoded.iter().cloned())
                .allow_unknown_revocation_status();
            let is_optional = settings.client_certificate_optional;
            let builder = if is_optional { builder.allow_unauthenticated() } else { builder };
            builder.build().map_err(|error| error.to_string())?
        }
    };
    let mut config = ServerConfig::builder_with_provider(provider())
        .with_safe_default_protocol_versions()
        .map_err(|error| error.to_string())?
        .with_client_cert_verifier(verifier)
        .with_cert_resolver(Arc::new(SingleCertAndKey::from(own)));
    (config.session_storage, config.send_tls13_tickets) = (Arc::new(NoServerSessionStorage {}), 0);
    Ok(Arc::new(config))
}
