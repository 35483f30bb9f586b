//! Defines what an index knows of a document, apart from its words.

use super::action::Actions;

/// An operation or a guide page in an index.
pub struct Document {
    /// What the operation does. A page has no actions.
    pub actions: Actions,
    /// How likely the document is to be wanted, whatever the query.
    pub prior: f32,
    /// Whether the operation says who the caller is, as `GET /me` does.
    pub is_identity: bool,
    /// Whether the operation's path has a placeholder for a user.
    pub has_user_in_path: bool,
}
