//! The console's files, embedded as they are written. They hold no data and need no credential:
//! the page learns everything from the management API, under its access rules.

use http::header::{CACHE_CONTROL, CONTENT_SECURITY_POLICY, REFERRER_POLICY, X_CONTENT_TYPE_OPTIONS};
use http::{HeaderName, HeaderValue};

/// The content security policy. With Trusted Types required and no policy allowed, the browser refuses to turn any
/// string into markup.
const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; \
    base-uri 'none'; form-action 'none'; frame-ancestors 'none'; \
    require-trusted-types-for 'script'; trusted-types 'none'";

/// The headers that go with every file of the console.
pub const HEADERS: [(HeaderName, HeaderValue); 5] = [
    (CONTENT_SECURITY_POLICY, HeaderValue::from_static(POLICY)),
    (X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff")),
    (REFERRER_POLICY, HeaderValue::from_static("no-referrer")),
    (HeaderName::from_static("cross-origin-opener-policy"), HeaderValue::from_static("same-origin")),
    // Each file is checked again, so that an upgrade never leaves a browser with modules of two versions.
    (CACHE_CONTROL, HeaderValue::from_static("no-cache")),
];

/// One file of the console.
pub struct File {
    name: &'static str,
    pub media_type: &'static str,
    pub text: &'static str,
}

/// Embeds files of the `page` folder, which are listed after their media type.
macro_rules! embed {
    ($($media_type:literal: $($name:literal)*,)*) => {
        &[$($(File { name: $name, media_type: $media_type, text: include_str!(concat!("page/", $name)) },)*)*]
    };
}

const FILES: &[File] = embed! {
    "text/html; charset=utf-8": "index.html",
    "image/svg+xml": "icon.svg",
    "text/css; charset=utf-8": "theme.css" "layout.css" "parts.css",
    "text/javascript; charset=utf-8":
        "account.js" "activity.js" "api.js" "arguments.js" "components.js" "connect.js" "diagnostics.js" "dom.js"
        "feedback.js" "format.js" "main.js" "management.js" "overview.js" "page-context.js" "plot.js" "revisions.js"
        "sign-in.js" "table.js" "tools.js" "try-tool.js",
};

/// Returns the file that is served at `path`. A path has no final slash, so the page itself is at the empty one.
pub fn file(path: &str) -> Option<&'static File> {
    let name = if path.is_empty() { "index.html" } else { path.strip_prefix("/console/")? };
    FILES.iter().find(|file| file.name == name)
}
