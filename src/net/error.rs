//! Why an outbound request gave no reply.

/// A request that gave no whole reply. The variant says whether the request may have been sent.
#[derive(Clone, Debug, thiserror::Error)]
pub enum Error {
    /// No byte of the request left this process.
    #[error("{0}")]
    NotSent(String),
    /// The request may have been acted on.
    #[error("{0}")]
    Broken(String),
    /// The request was answered, with more bytes than this limit.
    #[error("the reply is larger than the limit of {}", crate::text::byte_size(*.0))]
    TooLarge(usize),
}
