//! The results that a condition may still have, and how those of its parts combine.

/// The results that a condition may have. If it has neither, it cannot be evaluated. In doubt it has both.
#[derive(Clone, Copy)]
pub struct Outcomes {
    pub may_be_true: bool,
    pub may_be_false: bool,
}

impl Outcomes {
    pub const EITHER: Self = Self { may_be_true: true, may_be_false: true };
    pub const NEITHER: Self = Self { may_be_true: false, may_be_false: false };

    pub fn only(result: bool) -> Self {
        Self { may_be_true: result, may_be_false: !result }
    }

    pub(super) fn and(self, other: Self) -> Self {
        Self {
            may_be_true: self.may_be_true && other.may_be_true,
            may_be_false: self.may_be_false || other.may_be_false,
        }
    }

    pub(super) fn not(self) -> Self {
        Self { may_be_true: self.may_be_false, may_be_false: self.may_be_true }
    }

    pub(super) fn or(self, other: Self) -> Self {
        self.not().and(other.not()).not()
    }
}
