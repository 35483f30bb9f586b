//! PEM files to rustls configurations.

use std::sync::{Arc, LazyLock};

use bytes::Bytes;
use rustls::crypto::CryptoProvider;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::sign::{CertifiedKey, SingleCertAndKey};
use rustls::{ClientConfig, RootCertStore, ServerConfig};

static PROVIDER: LazyLock<Arc<CryptoProvider>> = LazyLock::new(|| rustls::crypto::aws_lc_rs::default_provider().into());

/// The system's authorities, or those of `SSL_CERT_FILE` and `SSL_CERT_DIR`.
static SYSTEM_ROOTS: LazyLock<RootCertStore> = LazyLock::new(|| {
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(rustls_native_certs::load_native_certs().certs);
    roots
});

/// Whom a client trusts, and who it says it is, as the contents of PEM files.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct Trust {
    /// Trusted beside the system's authorities.
    pub ca: Option<Bytes>,
    pub certificate_and_key: Option<(Bytes, Bytes)>,
}

pub(super) struct ClientTls {
    private_roots: RootCertStore,
    identity: Option<Arc<CertifiedKey>>,
}

impl ClientTls {
    pub fn new(trust: &Trust) -> Result<Self, String> {
        let mut private_roots = RootCertStore::empty();
        for certificate in trust.ca.as_ref().map(|pem| certificates(pem, "ca")).transpose()?.unwrap_or_default() {
            private_roots.add(certificate).map_err(|error| format!("`ca` cannot be used: {error}"))?;
        }
        let identity =
            trust.certificate_and_key.as_ref().map(|(certificate, key)| identity(certificate, key)).transpose()?;
        Ok(Self { private_roots, identity })
    }

    pub fn config(&self) -> ClientConfig {
        let roots = RootCertStore { roots: [&SYSTEM_ROOTS.roots[..], &self.private_roots.roots].concat() };
        let builder = ClientConfig::builder_with_provider(PROVIDER.clone()).with_safe_default_protocol_versions();
        let builder = builder.expect("the provider has the default versions").with_root_certificates(roots);
        match &self.identity {
            Some(identity) => builder.with_client_cert_resolver(Arc::new(SingleCertAndKey::from(identity.clone()))),
            None => builder.with_no_client_auth(),
        }
    }
}

/// For the gateway's own listener.
pub fn server_config(certificate: &[u8], key: &[u8]) -> Result<Arc<ServerConfig>, String> {
    let builder = ServerConfig::builder_with_provider(PROVIDER.clone())
        .with_safe_default_protocol_versions()
        .map_err(|error| error.to_string())?;
    let mut config =
        builder.with_no_client_auth().with_cert_resolver(Arc::new(SingleCertAndKey::from(identity(certificate, key)?)));
    config.alpn_protocols = vec![b"h2".into(), b"http/1.1".into()];
    Ok(config.into())
}

fn identity(certificate: &[u8], key: &[u8]) -> Result<Arc<CertifiedKey>, String> {
    // The parser's errors may quote the key.
    let key = PrivateKeyDer::from_pem_slice(key).map_err(|_| "`key` holds no unencrypted private key in PEM form")?;
    let identity = CertifiedKey::from_der(certificates(certificate, "cert")?, key, &PROVIDER);
    Ok(identity.map_err(|error| format!("`cert` and `key` cannot be used together: {error}"))?.into())
}

fn certificates(pem: &[u8], setting: &str) -> Result<Vec<CertificateDer<'static>>, String> {
    let all = CertificateDer::pem_slice_iter(pem).collect::<Result<Vec<_>, _>>().ok().filter(|all| !all.is_empty());
    all.ok_or_else(|| format!("`{setting}` holds no certificate in PEM form"))
}
