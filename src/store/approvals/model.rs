//! One request for a second person's approval.

use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};

use crate::config::RuleConfig;
use crate::store::sealing::random_bytes;
use crate::{json, text};

/// Every id begins with this, so that a request for one is recognised wherever it is sent.
pub const ID_PREFIX: &str = "tgap_";

/// A hash of the caller, the tool, the message, the tool's settings and the rules that hold the call back.
pub type CallHash = [u8; 32];

/// What a request is for. Both hashes cover secrets, so they are stored only sealed.
#[derive(Clone, Copy)]
pub struct Hashes {
    pub call: CallHash,
    /// This covers where the tool's calls go, in whose name, and what config adds to them.
    pub settings: [u8; 32],
}

/// A request for approval, without the message that it is for.
pub struct Approval {
    pub id: String,
    pub state: ApprovalState,
    pub created_at: SystemTime,
    pub expires_at: SystemTime,
    /// The person behind the caller.
    pub person: String,
    pub org: Option<String>,
    pub details: ApprovalDetails,
    /// This is `None` once they have been erased, or if no sealing key opens them.
    pub hashes: Option<Hashes>,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, strum::IntoStaticStr, strum::EnumString)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum ApprovalState {
    Waiting,
    Approved,
    Rejected,
    Used,
    /// Its time is up, the database may be an old copy, or no call can use it. This state is never stored.
    Expired,
}

/// The parts of an approval that no query looks into.
#[derive(Deserialize, Serialize)]
pub struct ApprovalDetails {
    pub caller: String,
    /// The caller's subject, with its issuer's prefix.
    pub subject: Option<String>,
    pub api: String,
    pub tool: String,
    /// The origin that the message goes to.
    pub destination: String,
    pub rules: Vec<StoredRule>,
    pub rejected: Option<Decision>,
    pub reason: Option<String>,
    /// It was the caller who rejected it.
    pub is_withdrawn: bool,
}

/// What a request keeps of one of the rules that hold its call back, and who has approved for that rule.
#[derive(Deserialize, Serialize)]
pub struct StoredRule {
    pub name: String,
    pub approvers: Vec<String>,
    pub message: Option<String>,
    /// A hash of all that config says of the rule.
    pub config_hash: String,
    pub approved: Option<Decision>,
}

/// Who approved or rejected, and when.
#[derive(Clone, Deserialize, Serialize)]
pub struct Decision {
    pub by: String,
    #[serde(with = "humantime_serde")]
    pub at: SystemTime,
}

impl Approval {
    /// Makes a request that waits from now on, under an id that cannot be guessed.
    pub fn new(
        person: String,
        org: Option<String>,
        details: ApprovalDetails,
        hashes: Hashes,
        lifetime: Duration,
    ) -> Self {
        let now = SystemTime::now();
        Self {
            id: format!("{ID_PREFIX}{}", text::hex(&random_bytes::<16>())),
            state: ApprovalState::Waiting,
            created_at: now,
            expires_at: now + lifetime,
            person,
            org,
            details,
            hashes: Some(hashes),
        }
    }

    /// Returns whether the call may yet be sent.
    pub fn is_open(&self) -> bool {
        matches!(self.state, ApprovalState::Waiting | ApprovalState::Approved)
    }

    /// Lists the rules that nobody has approved yet.
    pub fn waiting_rules(&self) -> impl Iterator<Item = &StoredRule> {
        self.details.rules.iter().filter(|rule| rule.approved.is_none())
    }

    /// Returns the names of the rules as one text.
    pub fn rule_names(&self) -> String {
        let names: Vec<_> = self.details.rules.iter().map(|rule| rule.name.as_str()).collect();
        names.join(", ")
    }

    /// Returns the ids of those who have approved, as one text.
    pub fn approved_by(&self) -> String {
        let mut ids = Vec::new();
        for decision in self.details.rules.iter().filter_map(|rule| rule.approved.as_ref()) {
            if !ids.contains(&decision.by.as_str()) {
                ids.push(&decision.by);
            }
        }
        ids.join(", ")
    }
}

impl StoredRule {
    pub fn new(config: &RuleConfig) -> Self {
        Self {
            name: config.name.clone(),
            approvers: config.approvers.clone(),
            message: config.message.clone(),
            config_hash: Self::hash_of(config),
            approved: None,
        }
    }

    pub fn hash_of(config: &RuleConfig) -> String {
        format!("{:016x}", text::short_hash(&[&json::to_string(config)]))
    }

    /// Returns whether someone who has these roles may approve for this rule.
    pub fn is_for_any_of(&self, roles: &[String]) -> bool {
        self.approvers.iter().any(|role| roles.contains(role))
    }
}
