//! Accepts a server whose certificate is itself in `tls.ca`, and says in plain words why another was refused.
//!
//! `openssl req -x509` marks its certificate as an authority's, and names the host only in its subject. rustls refuses
//! both in a server's certificate, where curl takes them.

use std::sync::Arc;

use memchr::memmem;
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{WebPkiServerVerifier, verify_server_name};
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{CertificateError, DigitallySignedStruct, Error, SignatureScheme};

/// This is the identifier of a subject's common name, in DER.
const COMMON_NAME: &[u8] = b"\x06\x03\x55\x04\x03";

/// The usual checks, with an exception for the very certificates that an operator has listed as authorities.
#[derive(Debug)]
pub struct ListedOrSigned {
    pub listed: Vec<CertificateDer<'static>>,
    pub usual: Arc<WebPkiServerVerifier>,
}

impl ServerCertVerifier for ListedOrSigned {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        host: &ServerName<'_>,
        ocsp_response: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        let verdict = self.usual.verify_server_cert(certificate, intermediates, host, ocsp_response, now);
        let Err(Error::InvalidCertificate(fault)) = &verdict else { return verdict };
        let is_listed = self.listed.iter().any(|listed| listed.as_ref() == certificate.as_ref());
        // The dates are checked first, so a certificate that is refused for being an authority's is within them.
        if !is_listed || !matches!(webpki_error(fault), Some(webpki::Error::CaUsedAsEndEntity)) {
            return verdict;
        }
        check_host(certificate, host)?;
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        self.usual.verify_tls12_signature(message, certificate, signature)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        self.usual.verify_tls13_signature(message, certificate, signature)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.usual.supported_verify_schemes()
    }
}

/// Says what is wrong with a certificate, where the library's own name for the fault does not.
pub fn explain(fault: &CertificateError) -> Option<&'static str> {
    match (fault, webpki_error(fault)) {
        (CertificateError::UnknownIssuer, _) => Some("no trusted authority has signed it"),
        (_, Some(webpki::Error::CaUsedAsEndEntity)) => {
            Some("it is self-signed or an authority's own, and is not itself among those that are trusted")
        }
        (CertificateError::NotValidForNameContext { .. }, _) | (_, Some(webpki::Error::UnsupportedCertVersion)) => {
            Some("it must be issued again, with this host as a subjectAltName")
        }
        _ => None,
    }
}

fn webpki_error(fault: &CertificateError) -> Option<&webpki::Error> {
    let CertificateError::Other(other) = fault else { return None };
    other.0.downcast_ref()
}

/// Checks that the certificate is for `host`. Its common name counts only if it has no alternative names.
fn check_host(certificate: &CertificateDer<'_>, host: &ServerName<'_>) -> Result<(), Error> {
    let verdict = verify_server_name(&ParsedCertificate::try_from(certificate)?, host);
    if let Err(Error::InvalidCertificate(CertificateError::NotValidForNameContext { presented, .. })) = &verdict
        && presented.is_empty()
        && common_name(certificate).is_some_and(|name| name.eq_ignore_ascii_case(host.to_str().as_bytes()))
    {
        return Ok(());
    }
    verdict
}

fn common_name(certificate: &CertificateDer<'_>) -> Option<Vec<u8>> {
    let parsed = webpki::EndEntityCert::try_from(certificate).ok()?;
    let subject = parsed.subject();
    let start = memmem::find(subject, COMMON_NAME)? + COMMON_NAME.len();
    // A common name has at most 64 characters, so its length takes one byte.
    let [_string_type, length, rest @ ..] = &subject[start..] else { return None };
    Some(rest.get(..usize::from(*length))?.to_vec())
}
