//! The files for a hosted broker's `tls://` links.

use core::ffi::c_char;

/// A client may also come without a certificate, and so prove no identity by one.
pub const REBECA_TLS_CLIENT_CERTIFICATE_OPTIONAL: u32 = 1;

/// The paths of the PEM files for "tls://" links. Each may be NULL. A file that changes is read again
/// for the next link, which `REBECA_EVENT_RELOADED` or `REBECA_EVENT_NOT_RELOADED` reports.
#[repr(C)]
pub struct rebeca_tls_t {
    /// The struct's sizeof.
    pub size: u32,
    /// `REBECA_TLS_CLIENT_CERTIFICATE_OPTIONAL`, or 0.
    pub flags: u32,
    /// The authorities that vouch for the brokers which it connects to. By default the system's.
    pub ca_file: *const c_char,
    /// Its own certificate, followed by any intermediate ones. A listener needs one.
    pub certificate_file: *const c_char,
    /// That certificate's private key, not encrypted. By default it is in `certificate_file`.
    pub key_file: *const c_char,
    /// The authorities that vouch for its clients. With this, a listener demands a certificate.
    pub client_ca_file: *const c_char,
    /// Revocation lists, for clients and for the brokers which it connects to. A link whose certificate
    /// a new one names is ended.
    pub revocation_file: *const c_char,
}

unsafe impl crate::argument::Growing for rebeca_tls_t {
    const LEAST: usize = core::mem::offset_of!(Self, revocation_file) + size_of::<*const c_char>();
}
