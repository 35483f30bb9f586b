//! What a pair whose spec is `builtin:management` has without saying so.

use crate::config::{ApiConfig, Risk};

pub fn complete(config: &mut ApiConfig) {
    // The handlers ask for these, whatever the pair is named.
    config.scopes.read.get_or_insert_with(|| vec!["toolgate:read".into()]);
    config.scopes.write.get_or_insert_with(|| vec!["toolgate:write".into()]);
    // It is a POST only because a document does not fit into a URL.
    config.tools.entry("generate_run".into()).or_default().risk.get_or_insert(Risk::Read);
    // Its handler refuses a tool call too, since an overlay can describe it again under another name.
    config.exclude.push("tools_try".into());
}
