//! The names under which tools are listed, which leave room for what a client puts before them.
//!
//! Claude Code calls a tool `mcp__<server>__<tool>` within 64 characters, and Cursor allows 60 for the two names
//! together. Config, search and audit lines use a tool's full name, and a call may use either.

use std::borrow::Cow;

use crate::text;

/// This is what Claude Code, the stricter of the two, leaves for the server's name and the tool's.
const ROOM_FOR_BOTH: usize = 64 - "mcp__".len() - "__".len();
/// `install` gives this name to a server that has all APIs.
const GATEWAY_SERVER: &str = "toolgate";
/// However long its server's name is, a tool keeps enough of its own to be told from others.
const LEAST_ROOM: usize = 24;

/// Returns the name under which a tool is listed. `api` is `None` where all APIs are served together.
pub fn short_name<'a>(name: &'a str, api: Option<&str>) -> Cow<'a, str> {
    let server_length = api.map_or(0, str::len).max(GATEWAY_SERVER.len());
    let room = ROOM_FOR_BOTH.saturating_sub(server_length).max(LEAST_ROOM);
    if name.len() <= room {
        return name.into();
    }
    let digest = text::hex(&text::short_hash(&[name]).to_be_bytes()[..4]);
    let start = &name[..name.floor_char_boundary(room - 1 - digest.len())];
    format!("{}_{digest}", start.trim_end_matches('_')).into()
}
