//! Gathers the agreement that a call needs: its own side's confirmation, and a second person's approval.
//!
//! Both are checked before the call is admitted and used up afterwards, so a call that a limit refuses loses neither.

use super::agreed::Agreed;
use super::approval::{ApprovalGate, HeldCall};
use super::confirm::{confirm, use_confirmation};
use super::next_links::CallLinks;
use super::outcome::Stop;
use super::questions::{Retry, unusable_state};
use crate::backend::Guarded;
use crate::budget::Account;
use crate::store::{ConfirmationId, Store};
use crate::tool::Verdict;

/// The agreement that a call has, and has not yet used.
pub struct Consent<'a> {
    /// This is a person's confirmation, or the one for a round of a server's questions.
    confirmation: Option<ConfirmationId>,
    held: Option<Box<HeldCall<'a>>>,
    agreed: Agreed,
}

impl<'a> Consent<'a> {
    /// Ends a new call unless it has all the agreement that it needs.
    pub async fn obtain(
        gate: Option<ApprovalGate<'a>>,
        verdict: &Verdict<'_>,
        links: &CallLinks<'_>,
        message: &Guarded<'_>,
        account: Account<'_>,
    ) -> Result<Self, Stop> {
        // Nobody is asked to confirm a call that waits for its approval.
        let held = match gate {
            // The future is boxed, so that other calls do not hold the room that this one needs.
            Some(gate) => Some(Box::new(Box::pin(gate.look_up(links, account)).await?)),
            None => None,
        };
        let confirmation = confirm(links, verdict, message).await?;
        if let Some(held) = &held {
            Box::pin(held.require_approval()).await?;
        }
        let agreed = Agreed { is_confirmed_by_person: confirmation.is_some(), grant: None };
        Ok(Self { confirmation, held, agreed })
    }

    /// Returns what a call that answers a server's questions was given before the server could ask them.
    pub async fn of_retry(
        retry: &Retry,
        gate: Option<ApprovalGate<'a>>,
        links: &CallLinks<'_>,
        account: Account<'_>,
    ) -> Result<Self, Stop> {
        if let Some(gate) = gate {
            let is_approved = match &retry.agreed.grant {
                Some(grant) => gate.is_covered_by(grant, links, account).await?,
                None => false,
            };
            if !is_approved {
                return Err(unusable_state("is for a call that has not been approved under the present rules"));
            }
        }
        let confirmation = retry.confirmation();
        Ok(Self { confirmation, held: None, agreed: retry.agreed.clone() })
    }

    /// Returns whether a person has agreed to exactly this new call.
    pub fn is_from_person(&self) -> bool {
        self.confirmation.is_some() || self.held.is_some()
    }

    /// Uses the agreement up. Of all the calls on all replicas that have the same, one gets past this.
    pub async fn use_up(mut self, store: &Store) -> Result<Agreed, Stop> {
        use_confirmation(self.confirmation, store).await?;
        if let Some(held) = self.held {
            self.agreed.grant = Some(Box::new(Box::pin(held.use_approval()).await?));
        }
        Ok(self.agreed)
    }
}
