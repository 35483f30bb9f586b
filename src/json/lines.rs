//! Tells the lines of a stream of JSON values: JSON Lines, a JSON sequence or an event stream.

use super::compact::compact;

/// A JSON value may follow one of these on a line of an event stream or of a JSON sequence.
const RECORD_LABELS: [&str; 2] = ["data:", "\x1e"];
/// The lines of an event stream that start with one of these carry no data.
const EVENT_LABELS: [&str; 5] = ["event:", "id:", "retry:", ":", "data: [DONE]"];

pub fn is_line_of_stream(line: &str) -> bool {
    if line.trim().is_empty() || EVENT_LABELS.iter().any(|label| line.starts_with(label)) {
        return true;
    }
    let (_, value) = split_label(line);
    compact(value).is_ok()
}

/// Returns what comes before a line's value, which may be nothing, and the value.
pub fn split_label(line: &str) -> (&str, &str) {
    let label = RECORD_LABELS.into_iter().find(|label| line.starts_with(label)).unwrap_or_default();
    line.split_at(label.len())
}
