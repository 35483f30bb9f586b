//! Why an outbound request gave no reply.

use std::{fmt, io};

use super::certificates;
use crate::budget::NoRoom;
use crate::diagnostic::with_causes;

/// A request that gave no whole reply. The variant says whether the request may have been sent.
#[derive(Clone, Debug, thiserror::Error)]
pub enum Error {
    /// No byte of the request left this process.
    #[error("{0}")]
    NotSent(Cause),
    /// The server closed the connection or refused the stream, and has not acted on the request.
    #[error("{0}")]
    TurnedAway(Cause),
    /// The request may have been acted on.
    #[error("{0}")]
    Broken(Cause),
    /// The request was answered, with more bytes than this limit.
    #[error("the reply is larger than the limit of {}", crate::text::byte_size(*.0))]
    TooLarge(usize),
    /// The request was answered, and the memory budget has no room for the reply.
    #[error("{0}")]
    NoRoom(#[from] NoRoom),
}

/// What went wrong with a request: the words for people, and the facts that code may ask for.
#[derive(Clone, Debug)]
pub struct Cause {
    message: String,
    is_bad_certificate: bool,
}

impl Cause {
    /// Describes `error` with all its sources.
    pub fn of(error: &(dyn std::error::Error + 'static)) -> Self {
        let mut message = with_causes(error);
        let tls_error = tls_error_in(error);
        if let Some(rustls::Error::InvalidCertificate(fault)) = tls_error
            && let Some(explanation) = certificates::explain(fault)
        {
            message += &format!("; {explanation}");
        }
        let is_bad_certificate =
            matches!(tls_error, Some(rustls::Error::InvalidCertificate(_) | rustls::Error::NoCertificatesPresented));
        Self { message, is_bad_certificate }
    }

    /// Returns whether the TLS handshake failed because the server's certificate was not accepted.
    pub fn is_bad_certificate(&self) -> bool {
        self.is_bad_certificate
    }
}

impl From<String> for Cause {
    fn from(message: String) -> Self {
        Self { message, is_bad_certificate: false }
    }
}

impl From<&str> for Cause {
    fn from(message: &str) -> Self {
        message.to_owned().into()
    }
}

impl fmt::Display for Cause {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

fn tls_error_in<'a>(error: &'a (dyn std::error::Error + 'static)) -> Option<&'a rustls::Error> {
    if let Some(tls_error) = error.downcast_ref() {
        return Some(tls_error);
    }
    // The `source` of an I/O error skips the error that it wraps.
    if let Some(wrapped) = error.downcast_ref::<io::Error>().and_then(io::Error::get_ref) {
        return tls_error_in(wrapped);
    }
    tls_error_in(error.source()?)
}
