//! Turns PEM files into rustls configurations, for outbound requests and for the gateway's own listener.

use std::sync::{Arc, LazyLock};

use bytes::Bytes;
use rustls::client::WebPkiServerVerifier;
use rustls::crypto::CryptoProvider;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::sign::{CertifiedKey, SingleCertAndKey};
use rustls::{ClientConfig, RootCertStore, ServerConfig};

use super::certificates::ListedOrSigned;

static PROVIDER: LazyLock<Arc<CryptoProvider>> = LazyLock::new(|| rustls::crypto::aws_lc_rs::default_provider().into());

/// The system's authorities, or those of `SSL_CERT_FILE` and `SSL_CERT_DIR`.
static SYSTEM_ROOTS: LazyLock<RootCertStore> = LazyLock::new(|| {
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(rustls_native_certs::load_native_certs().certs);
    roots
});

/// The protocols that a TLS handshake offers, with the preferred one first.
const ALPN_PROTOCOLS: [&[u8]; 2] = [b"h2", b"http/1.1"];

/// What is wrong with the files of a `tls` table.
#[derive(Debug, thiserror::Error)]
pub enum TlsError {
    #[error("`{setting}` holds no certificate in PEM form")]
    NoCertificate { setting: &'static str },
    #[error("`key` holds no unencrypted private key in PEM form")]
    NoPrivateKey,
    #[error("`cert` and `key` go together")]
    Unpaired,
    #[error("`cert` and `key` cannot be used together: {0}")]
    Mismatched(rustls::Error),
    #[error("`ca` cannot be used: {0}")]
    UnusableAuthority(rustls::Error),
}

/// Whom a client trusts, and who it says it is, as the contents of PEM files.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct Trust {
    /// The authorities that are trusted beside the system's.
    pub ca: Option<Bytes>,
    /// The client's own certificate and private key, for a server that asks for them.
    pub certificate_and_key: Option<(Bytes, Bytes)>,
}

/// A [`Trust`] whose files have been parsed and checked.
#[derive(Clone)]
pub(super) struct ClientTls {
    private_certificates: Vec<CertificateDer<'static>>,
    private_roots: RootCertStore,
    identity: Option<Arc<CertifiedKey>>,
}

impl ClientTls {
    pub fn new(trust: &Trust) -> Result<Self, TlsError> {
        let private_certificates = match &trust.ca {
            Some(pem) => parse_certificates(pem, "ca")?,
            None => Vec::new(),
        };
        let mut private_roots = RootCertStore::empty();
        for certificate in &private_certificates {
            private_roots.add(certificate.clone()).map_err(TlsError::UnusableAuthority)?;
        }
        let identity = match &trust.certificate_and_key {
            Some((certificate, key)) => Some(parse_identity(certificate, key)?),
            None => None,
        };
        Ok(Self { private_certificates, private_roots, identity })
    }

    pub fn without_identity(&self) -> Self {
        Self { identity: None, ..self.clone() }
    }

    /// Builds the configuration for calls and fetches alike. The first use reads the system's authorities.
    pub fn config(&self) -> ClientConfig {
        let mut config =
            self.config_with(RootCertStore { roots: [&SYSTEM_ROOTS.roots[..], &self.private_roots.roots].concat() });
        config.alpn_protocols = ALPN_PROTOCOLS.map(Vec::from).into();
        config
    }

    fn config_with(&self, roots: RootCertStore) -> ClientConfig {
        let builder = ClientConfig::builder_with_provider(PROVIDER.clone())
            .with_safe_default_protocol_versions()
            .expect("the provider has the default versions");
        let builder = if self.private_certificates.is_empty() {
            builder.with_root_certificates(roots)
        } else {
            let usual = WebPkiServerVerifier::builder_with_provider(roots.into(), PROVIDER.clone()).build();
            let usual = usual.expect("there is an authority, and no list of revocations to be wrong");
            let verifier = ListedOrSigned { listed: self.private_certificates.clone(), usual };
            builder.dangerous().with_custom_certificate_verifier(Arc::new(verifier))
        };
        match &self.identity {
            Some(identity) => builder.with_client_cert_resolver(Arc::new(SingleCertAndKey::from(identity.clone()))),
            None => builder.with_no_client_auth(),
        }
    }
}

/// Builds the configuration of a client that trusts the authorities in `ca`, or without that, the system's.
pub fn client_config_trusting(ca: Option<&[u8]>) -> Result<ClientConfig, TlsError> {
    let tls = ClientTls::new(&Trust { ca: ca.map(Bytes::copy_from_slice), certificate_and_key: None })?;
    let roots = if ca.is_some() { &tls.private_roots } else { &*SYSTEM_ROOTS };
    Ok(tls.config_with(roots.clone()))
}

/// Builds the configuration of the gateway's own listener from the contents of its PEM files.
pub fn server_config(certificate: &[u8], key: &[u8]) -> Result<Arc<ServerConfig>, TlsError> {
    let identity = SingleCertAndKey::from(parse_identity(certificate, key)?);
    let mut config = ServerConfig::builder_with_provider(PROVIDER.clone())
        .with_safe_default_protocol_versions()
        .expect("the provider has the default versions")
        .with_no_client_auth()
        .with_cert_resolver(Arc::new(identity));
    config.alpn_protocols = ALPN_PROTOCOLS.map(Vec::from).into();
    Ok(config.into())
}

fn parse_identity(certificate: &[u8], key: &[u8]) -> Result<Arc<CertifiedKey>, TlsError> {
    // The parser's errors may quote the key.
    let key = PrivateKeyDer::from_pem_slice(key).map_err(|_| TlsError::NoPrivateKey)?;
    let chain = parse_certificates(certificate, "cert")?;
    let identity = CertifiedKey::from_der(chain, key, &PROVIDER).map_err(TlsError::Mismatched)?;
    Ok(identity.into())
}

fn parse_certificates(pem: &[u8], setting: &'static str) -> Result<Vec<CertificateDer<'static>>, TlsError> {
    match CertificateDer::pem_slice_iter(pem).collect::<Result<Vec<_>, _>>() {
        Ok(certificates) if !certificates.is_empty() => Ok(certificates),
        _ => Err(TlsError::NoCertificate { setting }),
    }
}
