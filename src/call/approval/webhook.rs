//! Tells approvers of a new request, by a webhook that is signed as Standard Webhooks says.

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use aws_lc_rs::hmac;
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use bytes::Bytes;
use http::header::CONTENT_TYPE;
use http::{Request, StatusCode};
use serde_json::json;
use tokio::sync::Semaphore;

use crate::catalog::Webhook;
use crate::net;
use crate::store::approvals::Approval;

/// Each attempt comes this many seconds after the end of the one before.
const PAUSES: [u64; 5] = [0, 1, 5, 30, 120];
const TIMEOUT: Duration = Duration::from_secs(10);
const MAX_REPLY_BYTES: usize = 1 << 20;
/// Beyond this many announcements that are under way, a new one is dropped.
const MAX_UNDER_WAY: usize = 1000;

/// Delivers announcements in the background.
#[derive(Clone)]
pub struct Announcer(Arc<Semaphore>);

/// Why an attempt failed. Neither message has the URL, which may hold a secret.
#[derive(Debug, thiserror::Error)]
enum DeliveryError {
    #[error("it answered {0}")]
    Status(StatusCode),
    #[error(transparent)]
    Net(#[from] net::Error),
}

impl Default for Announcer {
    fn default() -> Self {
        Self(Arc::new(Semaphore::new(MAX_UNDER_WAY)))
    }
}

impl Announcer {
    /// Starts to announce a request, and returns at once.
    pub fn announce(&self, webhook: Arc<Webhook>, approval: &Approval, url: Option<&str>) {
        let id = approval.id.clone();
        let Ok(place) = self.0.clone().try_acquire_owned() else {
            report_failure(&id, "too many announcements are under way");
            return;
        };
        let body = payload(approval, url);
        tokio::spawn(async move {
            let _place = place;
            match deliver(&webhook, &id, &body).await {
                Ok(()) => metrics::counter!("toolgate_approval_webhooks_total", "outcome" => "ok").increment(1),
                Err(error) => report_failure(&id, &error.to_string()),
            }
        });
    }
}

fn report_failure(id: &str, cause: &str) {
    metrics::counter!("toolgate_approval_webhooks_total", "outcome" => "failed").increment(1);
    tracing::error!(approval = id, cause, "a request for approval waits, and `approvals.webhook` was not told of it");
}

/// Returns the announcement. It has nothing that the agent chose, since the receiver may be a chat room.
fn payload(approval: &Approval, url: Option<&str>) -> Bytes {
    let details = &approval.details;
    let rules: Vec<_> =
        details.rules.iter().map(|rule| json!({"name": rule.name, "approvers": rule.approvers})).collect();
    let data = json!({
        "id": approval.id,
        "api": details.api,
        "tool": details.tool,
        "caller": details.caller,
        "org": approval.org,
        "rules": rules,
        "expires_at": humantime::format_rfc3339_millis(approval.expires_at).to_string(),
        "url": url,
    });
    let timestamp = humantime::format_rfc3339_millis(approval.created_at).to_string();
    json!({"type": "approval.requested", "timestamp": timestamp, "data": data}).to_string().into()
}

/// Tries until the receiver has taken the announcement, and otherwise returns why the last attempt failed.
async fn deliver(webhook: &Webhook, id: &str, body: &Bytes) -> Result<(), DeliveryError> {
    let mut outcome = Ok(());
    for seconds in PAUSES {
        tokio::time::sleep(Duration::from_secs(seconds)).await;
        outcome = attempt(webhook, id, body).await;
        let Err(error) = &outcome else { break };
        tracing::warn!(approval = id, %error, "an attempt to reach `approvals.webhook` has failed");
    }
    outcome
}

async fn attempt(webhook: &Webhook, id: &str, body: &Bytes) -> Result<(), DeliveryError> {
    let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs();
    let signature = hmac::sign(&webhook.key, &[format!("{id}.{now}.").as_bytes(), body].concat());
    let request = Request::post(&webhook.url)
        .header(CONTENT_TYPE, "application/json")
        .header("webhook-id", id)
        .header("webhook-timestamp", now)
        .header("webhook-signature", format!("v1,{}", STANDARD.encode(signature)))
        .body(body.clone())
        .expect("the URL has been parsed, and the headers are ASCII");
    let status = webhook.client.fetch(request, TIMEOUT, MAX_REPLY_BYTES).await?.status();
    if status.is_success() { Ok(()) } else { Err(DeliveryError::Status(status)) }
}
