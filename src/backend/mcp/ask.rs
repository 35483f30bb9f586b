//! Puts a server's questions to a client of a revision before 2026-07-28, which answers while its request stays open.

use std::collections::BTreeMap;
use std::time::Duration;

use serde_json::Value;

use super::questions::{Answers, Questions, unanswered};
use crate::backend::context::SendContext;
use crate::store::CONFIRMATION_LIFETIME;
use crate::tool::Failure;

/// A server that asks nothing, and only wants to be called again, is called again after this long.
const POLL_PAUSE: Duration = Duration::from_millis(250);

/// Returns the answers, or none if the server has ended the request without waiting for them.
pub async fn ask(questions: &mut Questions, context: &SendContext<'_>) -> Result<Answers, Failure> {
    tokio::select! {
        biased;
        () = questions.resume.until_over() => Ok(Answers::new()),
        answers = ask_all(std::mem::take(&mut questions.requests), context) => answers,
    }
}

async fn ask_all(requests: BTreeMap<String, Value>, context: &SendContext<'_>) -> Result<Answers, Failure> {
    if requests.is_empty() {
        tokio::time::sleep(POLL_PAUSE).await;
    }
    let asking = requests.into_iter().map(async |(key, mut request)| {
        // 2025-11-25 demands this id, which later revisions have dropped.
        if request["params"]["mode"] == "url" && request["params"].get("elicitationId").is_none() {
            request["params"]["elicitationId"] = format!("{:032x}", fastrand::u128(..)).into();
        }
        let answer = context
            .events
            .ask(request)
            .await
            .ok_or_else(|| unanswered("the client has gone or the gateway is stopping"))?;
        Ok::<_, Failure>((key, answer))
    });
    match tokio::time::timeout(CONFIRMATION_LIFETIME, futures_util::future::try_join_all(asking)).await {
        Ok(answers) => Ok(answers?.into_iter().collect()),
        Err(_) => {
            Err(unanswered(&format!("no answer came within {}", humantime::format_duration(CONFIRMATION_LIFETIME))))
        }
    }
}
