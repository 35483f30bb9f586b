//! Finds an issuer's endpoints in its metadata (RFC 8414 and OpenID Connect Discovery).

use url::Url;

use super::document::{DocumentError, get_document};
use crate::net::{self, InsecureUrl};

/// Why an issuer's metadata gave no endpoint.
#[derive(Clone, Debug, thiserror::Error)]
pub enum DiscoveryError {
    #[error(transparent)]
    InsecureIssuer(InsecureUrl),
    #[error(transparent)]
    Unreachable(DocumentError),
    #[error("{issuer} publishes no metadata: {}", join(.attempts))]
    NoMetadata { issuer: String, attempts: Vec<DocumentError> },
    #[error("its metadata calls it {stated:?}, and `issuer` must be exactly that")]
    OtherIssuer { stated: String },
    #[error("the metadata of {issuer} has no `{field}`")]
    MissingEndpoint { issuer: String, field: &'static str },
    #[error("its `{field}` {cause}")]
    InsecureEndpoint { field: &'static str, cause: InsecureUrl },
}

/// Returns the URL that the issuer's metadata gives in `field`, such as `jwks_uri`.
pub async fn discover(http: &net::Client, issuer: &str, field: &'static str) -> Result<Url, DiscoveryError> {
    let issuer_url = net::secure_url(issuer).map_err(DiscoveryError::InsecureIssuer)?;
    let mut attempts = Vec::new();
    let mut metadata_error = None;
    for url in metadata_urls(&issuer_url) {
        let metadata = match get_document(http, &url).await {
            Ok(metadata) => metadata,
            Err(error @ (DocumentError::Status { .. } | DocumentError::NotAnObject { .. })) => {
                attempts.push(error);
                continue;
            }
            Err(error) => return Err(DiscoveryError::Unreachable(error)),
        };
        match (metadata["issuer"].as_str(), metadata[field].as_str()) {
            (Some(stated), Some(endpoint)) if stated == issuer => {
                return net::secure_url(endpoint).map_err(|cause| DiscoveryError::InsecureEndpoint { field, cause });
            }
            (Some(stated), _) if stated != issuer => {
                metadata_error = Some(DiscoveryError::OtherIssuer { stated: stated.into() });
            }
            _ => metadata_error = Some(DiscoveryError::MissingEndpoint { issuer: issuer.into(), field }),
        }
    }
    Err(metadata_error.unwrap_or_else(|| DiscoveryError::NoMetadata { issuer: issuer.into(), attempts }))
}

/// Lists the places where an issuer may publish its metadata, in the order in which they are tried.
fn metadata_urls(issuer: &Url) -> Vec<String> {
    let origin = issuer.origin().ascii_serialization();
    let path = issuer.path().trim_end_matches('/');
    let mut urls = vec![
        format!("{origin}/.well-known/oauth-authorization-server{path}"),
        format!("{origin}/.well-known/openid-configuration{path}"),
        format!("{origin}{path}/.well-known/openid-configuration"),
    ];
    urls.dedup();
    urls
}

fn join(errors: &[DocumentError]) -> String {
    errors.iter().map(ToString::to_string).collect::<Vec<_>>().join("; ")
}
