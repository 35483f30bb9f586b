//! The step of a call that finds its approval, asks for one, or uses it up.

use std::net::SocketAddr;
use std::sync::OnceLock;

use super::call_hash::call_hash;
use super::failures;
use super::webhook::Announcer;
use crate::access::CallerKind;
use crate::backend::{Guarded, Viewer};
use crate::budget::Account;
use crate::call::agreed::Grant;
use crate::call::context::Call;
use crate::call::next_links::CallLinks;
use crate::catalog::{Gateway, ListedTool};
use crate::quota::QuotaTarget;
use crate::store::approvals::{Approval, ApprovalDetails, ApprovalState, CallHash, Hashes, Opening, StoredRule};
use crate::store::{Store, sql};
use crate::text;
use crate::tool::{CallRule, Failure};

/// An approver is shown the whole request, so one whose text is longer than this cannot be approved.
const MAX_PREVIEW_BYTES: usize = 256 << 10;
/// To encode and hash a larger message again would hold up the other calls on a serving thread.
const MAX_INLINE_BYTES: usize = 64 << 10;
/// Hashing holds the sorted arguments and their message, and asking for approval holds the preview and its sealed copy.
const COPIES_OF_MESSAGE: usize = 3;

/// What the approvals of all calls share.
#[derive(Default)]
pub struct ApprovalDesk {
    /// The address of the admin listener, once that is bound.
    pub admin_address: OnceLock<SocketAddr>,
    announcer: Announcer,
}

/// A call that rules hold back, with all that it takes to ask for its approval.
pub struct ApprovalGate<'a> {
    desk: &'a ApprovalDesk,
    store: &'a Store,
    call: &'a Call<'a>,
    listed: ListedTool<'a>,
    /// There is at least one.
    rules: &'a [&'a CallRule],
    message: &'a Guarded<'a>,
}

/// A call that has been looked up, and neither waits nor has been rejected.
pub struct HeldCall<'a> {
    gate: ApprovalGate<'a>,
    hash: CallHash,
    preview: String,
    approved_id: Option<String>,
}

impl ApprovalDesk {
    /// Returns the gate that a call must pass, if any of `rules` holds it back.
    pub(in crate::call) fn gate<'a>(
        &'a self,
        links: &CallLinks<'a>,
        rules: &'a [&'a CallRule],
        message: &'a Guarded<'a>,
    ) -> Option<ApprovalGate<'a>> {
        if rules.is_empty() {
            return None;
        }
        let listed = links.resolved.listed.expect("only the tools of an API have rules");
        Some(ApprovalGate { desk: self, store: links.store, call: links.call, listed, rules, message })
    }

    /// Returns the address at which the management API shows an approval, if that is known.
    fn url_of(&self, id: &str, gateway: &Gateway) -> Option<String> {
        if let Some(admin_url) = &gateway.approvals.admin_url {
            return Some(format!("{admin_url}/api/approvals/{id}"));
        }
        let address = self.admin_address.get()?;
        if address.ip().is_unspecified() {
            return None;
        }
        Some(format!("http://{address}/api/approvals/{id}"))
    }
}

impl<'a> ApprovalGate<'a> {
    /// Ends a call whose approval waits, has been rejected or cannot be asked for.
    pub async fn look_up(self, links: &CallLinks<'_>, account: Account<'_>) -> Result<HeldCall<'a>, Failure> {
        self.check_that_someone_can_approve()?;
        let _memory = account.reserve(COPIES_OF_MESSAGE * self.message.size()).map_err(Failure::no_room_to_send)?;
        let hash = self.hash(links, account).await?;
        let preview = links.preview(Viewer::Approver)?.whole();
        if preview.len() > MAX_PREVIEW_BYTES {
            return Err(failures::too_large(self.rules[0], MAX_PREVIEW_BYTES));
        }
        let approved_id = match self.stored(self.store.approvals().of_call(hash).await)? {
            Some(approval) if approval.state == ApprovalState::Approved => Some(approval.id),
            Some(approval) => return Err(self.failure_of(&approval)),
            None => None,
        };
        Ok(HeldCall { gate: self, hash, preview, approved_id })
    }

    /// Returns whether `grant` was for this very call, under these very rules.
    pub async fn is_covered_by(
        &self,
        grant: &Grant,
        links: &CallLinks<'_>,
        account: Account<'_>,
    ) -> Result<bool, Failure> {
        Ok(text::hex(&self.hash(links, account).await?) == grant.call_hash)
    }

    async fn hash(&self, links: &CallLinks<'_>, account: Account<'_>) -> Result<CallHash, Failure> {
        if self.message.size() > MAX_INLINE_BYTES {
            account.move_to_worker(0).await;
        }
        call_hash(self.call, self.listed, links, self.rules)
    }

    fn check_that_someone_can_approve(&self) -> Result<(), Failure> {
        let caller = self.call.view.caller;
        let refuse = |why, next_step| Err(failures::impossible(self.rules[0], why, next_step));
        if matches!(caller.kind, CallerKind::Local) {
            let next_step = "Tell the user. The call must go to a gateway that serves HTTP, with a key or a token.";
            return refuse("Nobody can approve a call on stdio or on the command line.", next_step);
        }
        if caller.is_anonymous() {
            let next_step = "Tell the user. The call must be made with a key or a token.";
            return refuse("A caller without a credential cannot be told from an approver.", next_step);
        }
        if caller.token().is_some_and(|token| token.has_unclear_org) {
            let next_step = "Tell the user to sign in for one organisation.";
            return refuse("The caller's token does not name exactly one organisation to approve it.", next_step);
        }
        for rule in self.rules {
            if let Some(why) = self.call.view.catalog.gateway.why_nobody_approves(&rule.config) {
                return Err(failures::impossible(rule, why, "Tell the user. Only the operator can change that."));
            }
        }
        Ok(())
    }

    fn failure_of(&self, approval: &Approval) -> Failure {
        match approval.state {
            ApprovalState::Waiting => {
                failures::waiting(approval, self.desk.url_of(&approval.id, &self.call.view.catalog.gateway))
            }
            ApprovalState::Rejected => failures::rejected(approval),
            ApprovalState::Approved | ApprovalState::Used | ApprovalState::Expired => failures::overtaken(),
        }
    }

    /// Returns what the store gave, and logs the start and the end of a series of failures.
    fn stored<T>(&self, outcome: sql::Result<T>) -> Result<T, Failure> {
        self.store.database.logged("keep approvals", outcome).map_err(|error| failures::store_down(&error))
    }

    fn new_approval(&self, call_hash: CallHash) -> Approval {
        let caller = self.call.view.caller;
        let details = ApprovalDetails {
            caller: caller.id.clone(),
            subject: caller.qualified_subject.clone(),
            api: self.listed.api.name.clone(),
            tool: self.listed.tool.name.clone(),
            destination: self.listed.tool.origin().into(),
            rules: self.rules.iter().map(|rule| StoredRule::new(&rule.config)).collect(),
            rejected: None,
            reason: None,
            is_withdrawn: false,
        };
        let hashes = Hashes { call: call_hash, settings: self.listed.api.settings_hash(self.listed.backend()) };
        let lifetime = self.call.view.catalog.gateway.approvals.lifetime;
        Approval::new(caller.person().into(), caller.org.clone(), details, hashes, lifetime)
    }
}

impl HeldCall<'_> {
    /// Ends a call that has not been approved, and asks for its approval.
    pub async fn require_approval(&self) -> Result<(), Failure> {
        if self.approved_id.is_some() {
            return Ok(());
        }
        // A new request takes room in the store and a person's attention, so it counts as a call.
        let ApprovalGate { store, call, listed, .. } = self.gate;
        let target = QuotaTarget { api: &listed.api.name, api_hash: listed.api.hash, tool: &listed.tool.name };
        call.view.catalog.gateway.quotas.spend(store, call.view.caller, target).await?;
        Err(self.ask().await)
    }

    /// Uses up the approval of a call that has been admitted. One that a limit refused can still be tried again.
    pub async fn use_approval(&self) -> Result<Grant, Failure> {
        let Some(id) = &self.approved_id else { return Err(self.ask().await) };
        let decided = self.gate.stored(self.gate.store.approvals().use_up(id).await)?;
        match decided {
            Some(decided) if decided.has_changed => Ok(Grant {
                rules: decided.approval.rule_names(),
                approved_by: decided.approval.approved_by(),
                id: decided.approval.id,
                call_hash: text::hex(&self.hash),
            }),
            Some(decided) if decided.approval.state == ApprovalState::Used => {
                let mut failure = self.ask().await;
                let warning = "The same call has just been sent under an earlier approval. Check what took effect.";
                failure.next_steps.insert(0, warning.into());
                Err(failure)
            }
            _ => Err(self.ask().await),
        }
    }

    /// Stores and announces a request, unless the call has one by now. Returns what the agent is told.
    async fn ask(&self) -> Failure {
        let gate = &self.gate;
        let gateway = &gate.call.view.catalog.gateway;
        let approval = gate.new_approval(self.hash);
        let url = gate.desk.url_of(&approval.id, gateway);
        let webhook = gateway.approvals.webhook.clone();
        let announcer = gate.desk.announcer.clone();
        let approvals = gate.store.approvals();
        let apis = gate.call.view.catalog.apis().to_vec();
        let is_usable = move |open: &Approval| apis.iter().any(|api| api.can_use(open));
        let preview = self.preview.clone();
        // This is a task of its own, so that hanging up cannot come between storing a request and announcing it.
        let opening = tokio::spawn(async move {
            let opening = approvals.open(approval, preview, is_usable).await;
            if let Ok(Opening::New(approval)) = &opening
                && let Some(webhook) = webhook
            {
                announcer.announce(webhook, approval, url.as_deref());
            }
            opening
        });
        match gate.stored(opening.await.unwrap_or(Err(sql::Error::Down))) {
            Ok(Opening::New(approval) | Opening::Existing(approval)) => gate.failure_of(&approval),
            Ok(Opening::TooMany) => failures::too_many(),
            Err(failure) => failure,
        }
    }
}
