//! The open confirmations of a gateway that has no shared store.
//!
//! Each confirmation has a number, and one bit that is set while it is open. That is so little that no caller can ask
//! fast enough to push out the confirmations of others.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

/// A confirmation can be used for this long after its question was asked.
pub const CONFIRMATION_LIFETIME: Duration = Duration::from_mins(5);
/// The bits of this many confirmations are kept and forgotten together.
pub const CONFIRMATIONS_PER_BLOCK: u64 = 8192;
/// These blocks take 16 MiB, and hold the bits of 134 million confirmations.
const MAX_BLOCKS: usize = 16_384;

/// What is done to the bit of a confirmation. `confirmation.lua` knows each by its name.
#[derive(Clone, Copy, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum ConfirmationAction {
    Open,
    Check,
    Close,
}

/// The blocks by their numbers, so the oldest comes first.
#[derive(Default)]
pub struct ConfirmationTable(BTreeMap<u64, Block>);

struct Block {
    bits: Vec<u8>,
    last_opened_at: Instant,
}

impl ConfirmationTable {
    /// Acts on the confirmation with this number, and returns whether it was open before.
    pub fn apply(&mut self, action: ConfirmationAction, number: u64, now: Instant) -> bool {
        self.forget_old_blocks(now);
        let block_number = number / CONFIRMATIONS_PER_BLOCK;
        if matches!(action, ConfirmationAction::Open) {
            let empty = || Block { bits: vec![0; CONFIRMATIONS_PER_BLOCK as usize / 8], last_opened_at: now };
            self.0.entry(block_number).or_insert_with(empty).last_opened_at = now;
        }
        let Some(block) = self.0.get_mut(&block_number) else { return false };
        let byte = &mut block.bits[(number % CONFIRMATIONS_PER_BLOCK / 8) as usize];
        let bit = 1 << (number % 8);
        let was_open = *byte & bit != 0;
        match action {
            ConfirmationAction::Open => *byte |= bit,
            ConfirmationAction::Check => {}
            ConfirmationAction::Close => *byte &= !bit,
        }
        was_open
    }

    fn forget_old_blocks(&mut self, now: Instant) {
        while let Some((_, oldest)) = self.0.first_key_value()
            && (oldest.last_opened_at + CONFIRMATION_LIFETIME <= now || self.0.len() > MAX_BLOCKS)
        {
            self.0.pop_first();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_confirmation_is_closed_once_and_apart_from_the_others() {
        let now = Instant::now();
        let mut table = ConfirmationTable::default();
        let mut numbers: Vec<_> = (0..3 * CONFIRMATIONS_PER_BLOCK).collect();
        for &number in &numbers {
            assert!(!table.apply(ConfirmationAction::Open, number, now));
        }
        fastrand::Rng::with_seed(1).shuffle(&mut numbers);
        for number in numbers {
            assert!(table.apply(ConfirmationAction::Close, number, now));
            assert!(!table.apply(ConfirmationAction::Close, number, now));
        }
    }

    #[test]
    fn the_table_is_bounded_and_what_it_forgets_is_closed() {
        let now = Instant::now();
        let mut table = ConfirmationTable::default();
        for block in 0..=MAX_BLOCKS as u64 {
            table.apply(ConfirmationAction::Open, block * CONFIRMATIONS_PER_BLOCK, now);
        }
        assert!(!table.apply(ConfirmationAction::Check, 0, now));
        assert!(table.apply(ConfirmationAction::Check, CONFIRMATIONS_PER_BLOCK, now));
        assert!(!table.apply(ConfirmationAction::Check, CONFIRMATIONS_PER_BLOCK, now + CONFIRMATION_LIFETIME));
        assert!(table.0.is_empty());
    }
}
