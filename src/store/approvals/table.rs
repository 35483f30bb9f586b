//! What calls and approvers do with the stored approvals. Each change is one transaction under one lock.

use std::sync::Arc;
use std::time::SystemTime;

use super::model::{Approval, ApprovalState, CallHash, Decision};
use super::rows;
use crate::store::sealing::SealingKeys;
use crate::store::sql::{Connection, Database, Result, microseconds};

/// One person, with all their keys, may have this many approvals that wait or are approved and unused.
pub const MAX_OPEN_PER_PERSON: usize = 50;
/// A page ends once it has this many approvals, or once their previews have this many bytes.
const MAX_ON_PAGE: usize = 100;
const MAX_PAGE_BYTES: usize = 1 << 20;
/// A page also ends once this many approvals have been looked at, whether or not they were wanted.
const MAX_SCANNED: usize = 2000;

/// The approvals of a gateway, with the keys that seal their previews.
pub struct Approvals {
    pub(in crate::store) database: Arc<Database>,
    pub(in crate::store) keys: SealingKeys,
}

/// What has come of asking for an approval.
pub enum Opening {
    New(Approval),
    /// The same call already has this one.
    Existing(Approval),
    TooMany,
}

/// An approval after someone has tried to change it.
pub struct Decided {
    pub approval: Approval,
    pub has_changed: bool,
}

/// Some waiting approvals, each with its preview.
pub struct WaitingPage {
    pub approvals: Vec<(Approval, Option<String>)>,
    pub next_cursor: Option<i64>,
}

impl Approvals {
    /// Returns the approval that decides about a call, if there is one.
    pub async fn of_call(&self, call_hash: CallHash) -> Result<Option<Approval>> {
        let keys = self.keys.clone();
        let find = move |connection: &mut dyn Connection| rows::by_call(connection, &keys, &call_hash);
        self.database.run(move |database| database.read(find)).await
    }

    /// Returns an approval, with its preview for as long as it is open.
    pub async fn get(&self, id: &str) -> Result<Option<(Approval, Option<String>)>> {
        let id = id.to_owned();
        let keys = self.keys.clone();
        let find = move |connection: &mut dyn Connection| {
            let Some(approval) = rows::by_id(connection, &keys, &id)? else { return Ok(None) };
            let preview = if approval.is_open() { rows::preview(connection, &keys, &id)? } else { None };
            Ok(Some((approval, preview)))
        };
        self.database.run(move |database| database.read(find)).await
    }

    /// Returns a page of the wanted approvals that wait in an organisation, the oldest first.
    pub async fn waiting(
        &self,
        person_hash: u64,
        org: Option<String>,
        cursor: i64,
        is_wanted: impl Fn(&Approval) -> bool + Send + 'static,
    ) -> Result<WaitingPage> {
        let keys = self.keys.clone();
        let read_page = move |connection: &mut dyn Connection| {
            let mut page = WaitingPage { approvals: Vec::new(), next_cursor: None };
            let mut bytes = 0;
            let mut position = cursor;
            let found = rows::waiting(connection, &keys, org.as_deref(), cursor, MAX_SCANNED + 1)?;
            for (scanned, approval) in found.into_iter().enumerate() {
                if scanned == MAX_SCANNED || page.approvals.len() == MAX_ON_PAGE || bytes >= MAX_PAGE_BYTES {
                    page.next_cursor = Some(position);
                    break;
                }
                position = microseconds(approval.created_at);
                if is_wanted(&approval) {
                    let preview = rows::preview(connection, &keys, &approval.id)?;
                    bytes += preview.as_ref().map_or(0, String::len);
                    page.approvals.push((approval, preview));
                }
            }
            Ok(page)
        };
        self.database.search(person_hash, move |database| database.read(read_page)).await
    }

    /// Stores a new approval, unless the call has one. Of all the calls on all replicas that try this, one gets `New`.
    ///
    /// Only the requests that `is_usable` accepts count towards a person's limit.
    pub async fn open(
        &self,
        approval: Approval,
        preview: String,
        is_usable: impl Fn(&Approval) -> bool + Send + 'static,
    ) -> Result<Opening> {
        let keys = self.keys.clone();
        self.change(move |connection| {
            if let Some(hashes) = approval.hashes
                && let Some(existing) = rows::by_call(connection, &keys, &hashes.call)?
            {
                return Ok(Opening::Existing(existing));
            }
            let open = rows::open_of_person(connection, &keys, &approval.person)?;
            if open.into_iter().filter(is_usable).count() >= MAX_OPEN_PER_PERSON {
                return Ok(Opening::TooMany);
            }
            rows::insert(connection, &keys, &approval, &preview)?;
            Ok(Opening::New(approval))
        })
        .await
    }

    /// Approves for each waiting rule that names one of `roles`. The call may run once no rule waits.
    pub async fn approve(&self, id: &str, by: &str, roles: &[String]) -> Result<Option<Decided>> {
        let decision = Decision { by: by.into(), at: SystemTime::now() };
        let roles = roles.to_vec();
        self.decide(id, move |approval| {
            if approval.state != ApprovalState::Waiting {
                return false;
            }
            let mut has_changed = false;
            for rule in &mut approval.details.rules {
                if rule.approved.is_none() && rule.is_for_any_of(&roles) {
                    rule.approved = Some(decision.clone());
                    has_changed = true;
                }
            }
            if approval.waiting_rules().next().is_none() {
                approval.state = ApprovalState::Approved;
            }
            has_changed
        })
        .await
    }

    /// Rejects a call that has not been sent, even if it has been approved.
    pub async fn reject(
        &self,
        id: &str,
        by: &str,
        reason: Option<String>,
        is_by_caller: bool,
    ) -> Result<Option<Decided>> {
        let decision = Decision { by: by.into(), at: SystemTime::now() };
        self.decide(id, move |approval| {
            if !approval.is_open() {
                return false;
            }
            approval.state = ApprovalState::Rejected;
            approval.details.rejected = Some(decision);
            approval.details.reason = reason;
            approval.details.is_withdrawn = is_by_caller;
            true
        })
        .await
    }

    /// Uses an approval up. Of all the calls on all replicas that try this, one changes it.
    pub async fn use_up(&self, id: &str) -> Result<Option<Decided>> {
        self.decide(id, |approval| {
            if approval.state != ApprovalState::Approved {
                return false;
            }
            approval.state = ApprovalState::Used;
            true
        })
        .await
    }

    /// Lets `apply` change the approval with this id, and stores it if that returns true.
    async fn decide(
        &self,
        id: &str,
        apply: impl FnOnce(&mut Approval) -> bool + Send + 'static,
    ) -> Result<Option<Decided>> {
        let id = id.to_owned();
        let keys = self.keys.clone();
        self.change(move |connection| {
            let Some(mut approval) = rows::by_id(connection, &keys, &id)? else { return Ok(None) };
            let has_changed = apply(&mut approval);
            if has_changed {
                rows::update(connection, &approval)?;
            }
            Ok(Some(Decided { approval, has_changed }))
        })
        .await
    }

    async fn change<T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut dyn Connection) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let locked = move |connection: &mut dyn Connection| {
            connection.lock(rows::LOCK)?;
            work(connection)
        };
        self.database.run(move |database| database.write_durably(locked)).await
    }
}
