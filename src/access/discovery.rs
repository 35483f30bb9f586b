//! Asking an issuer: for its metadata, and for the documents that the metadata points to.

use std::time::Duration;

use bytes::Bytes;
use http::header::ACCEPT;
use http::{HeaderValue, Request, StatusCode};
use serde_json::Value;
use url::Url;

use crate::net;

const TIMEOUT: Duration = Duration::from_secs(5);
const MAX_BYTES: usize = 1 << 20;

/// The URL that the issuer's metadata gives under `name`.
pub async fn endpoint(client: &net::Client, issuer: &str, name: &str) -> Result<Url, String> {
    let url = net::secure_url(issuer)?;
    let (origin, path) = (url.origin().ascii_serialization(), url.path().trim_end_matches('/'));
    let mut candidates = vec![
        format!("{origin}/.well-known/oauth-authorization-server{path}"),
        format!("{origin}/.well-known/openid-configuration{path}"),
        format!("{origin}{path}/.well-known/openid-configuration"),
    ];
    candidates.dedup();
    let (mut fault, mut misses) = (None, Vec::new());
    for candidate in candidates {
        let Ok(metadata) = ask(client, get(&candidate)?).await?.map_err(|miss| misses.push(miss)) else { continue };
        match (metadata["issuer"].as_str(), metadata[name].as_str()) {
            (Some(stated), Some(endpoint)) if stated == issuer => {
                return net::secure_url(endpoint).map_err(|why| format!("its `{name}` {why}"));
            }
            (Some(stated), _) if stated != issuer => {
                fault = Some(format!("its metadata calls it {stated:?}, and `issuer` must be exactly that"))
            }
            _ => fault = Some(format!("the metadata of {issuer} has no `{name}`")),
        }
    }
    Err(fault.unwrap_or_else(|| format!("{issuer} publishes no metadata: {}", misses.join("; "))))
}

pub fn get(url: &str) -> Result<Request<Bytes>, String> {
    Request::get(url).body(Bytes::new()).map_err(|error| error.to_string())
}

/// The outer error is for a server that gave no answer, and the inner for one that gave no JSON object.
pub async fn ask(client: &net::Client, mut request: Request<Bytes>) -> Result<Result<Value, String>, String> {
    let place =
        format!("{}{}", request.uri().authority().map_or("", |authority| authority.as_str()), request.uri().path());
    request.headers_mut().insert(ACCEPT, HeaderValue::from_static("application/json"));
    let response = client.fetch(request, TIMEOUT, MAX_BYTES).await.map_err(|error| format!("{place}: {error}"))?;
    Ok(match response.status() {
        StatusCode::OK => serde_json::from_slice(response.body())
            .ok()
            .filter(Value::is_object)
            .ok_or(format!("{place} answered with no JSON object")),
        status => Err(format!("{place} answered {status}")),
    })
}
