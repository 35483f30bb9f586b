//! Defines what an operation does and what a query asks to have done, and says how well the two agree.

bitflags::bitflags! {
    /// A set of kinds of action.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct Actions: u8 {
        const GET = 1;
        const LIST = 2;
        const SEARCH = 4;
        const CREATE = 8;
        const UPDATE = 16;
        const DELETE = 32;
        /// A change that has a verb of its own, such as "merge".
        const ACT = 64;
        const READ = 1 | 2 | 4;
        const WRITE = 8 | 16 | 32 | 64;
    }
}

/// What a query, or a verb, asks to have done.
#[derive(Clone, Copy, Default)]
pub struct Intent {
    pub likely: Actions,
    /// The actions that are less likely to be meant.
    pub possible: Actions,
}

impl Intent {
    /// Returns how well a document with these actions fits the intent, from 0 to 1.
    pub fn agreement(self, actions: Actions) -> f32 {
        let both_have = |group| self.likely.intersects(group) && actions.intersects(group);
        if self.likely.intersects(actions) || actions.is_empty() {
            1.0
        } else if self.possible.intersects(actions) {
            0.85
        } else if both_have(Actions::READ) {
            0.75
        } else if both_have(Actions::WRITE - Actions::DELETE) {
            0.6
        } else {
            0.45
        }
    }
}
