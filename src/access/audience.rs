//! Decides whether a token's `aud` names the endpoint that it is presented at.

/// The endpoint that a credential is presented at, which a token must have been issued for.
#[derive(Clone, Copy)]
pub struct Audience<'a> {
    pub base_url: &'a str,
    pub path: &'a str,
}

impl Audience<'_> {
    /// Returns whether `audience` is the URL of this endpoint, or of `/mcp`, which stands for all of them.
    pub(super) fn is_named_by(self, audience: &str) -> bool {
        let Some((base, path)) = audience.trim_end_matches('/').split_at_checked(self.base_url.len()) else {
            return false;
        };
        // A scheme and a host mean the same in any case, and a path does not.
        let base_path = match self.base_url.match_indices('/').nth(2) {
            Some((slash, _)) => &self.base_url[slash..],
            None => "",
        };
        let is_same_base = base.eq_ignore_ascii_case(self.base_url) && base.ends_with(base_path);
        is_same_base && (path == self.path || path == "/mcp")
    }
}
