//! Reads a reply that may never end, such as events, a watch or the tail of a log, and keeps its whole records.

use std::time::{Duration, Instant};

use bytes::Bytes;
use http::HeaderMap;
use http::header::{CONTENT_ENCODING, CONTENT_TYPE};
use http_body_util::BodyExt;
use memchr::{memmem, memrchr};
use serde::de::IgnoredAny;
use tokio::time::timeout_at;

use super::body::{self, BodyBuffer, BodyError, BodyLimit};
use super::error::Error;
use super::reply_body::ReplyBody;
use crate::budget::Account;

/// No more than this is kept of a stream that has not ended.
const MAX_PARTIAL_BYTES: usize = 1 << 20;
/// The media types of JSON records, one on each line, have one of these in their names.
const JSON_LINES_MARKS: [&str; 6] = ["ndjson", "jsonl", "json-seq", "json-stream", "stream+json", "json-lines"];
/// The tail of a log comes as one of these media types.
const LOG_TYPES: [&str; 4] =
    ["text/plain", "text/x-log", "application/vnd.docker.raw-stream", "application/vnd.docker.multiplexed-stream"];

/// The bounds within which the reply to a call is read.
#[derive(Clone, Copy)]
pub struct ReplyLimits<'a> {
    pub max_bytes: usize,
    pub account: Account<'a>,
    /// The time that the whole call may take, which ends at `deadline`.
    pub timeout: Duration,
    pub deadline: Instant,
    /// To hang up on a write may stop its work, so its stream gets more time.
    pub is_write: bool,
}

/// How much of a reply's body was read.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Extent {
    Whole,
    /// The stream was still open, and the body is every whole record that had come.
    StillOpen,
    /// The stream was still open, and the body is only the first of its records.
    FirstRecords,
}

/// How a body would be divided into records, if it turned out to be a stream.
#[derive(Clone, Copy, PartialEq)]
pub enum Framing {
    Events,
    JsonLines,
    /// It is labelled as one JSON value, and may be a watch that sends one after another.
    JsonValues,
    /// It is plain text, and may be the tail of a log.
    TextLines,
}

/// How long a stream is waited for.
struct Patience {
    /// It is left once no record has come for this long.
    quiet: Duration,
    /// It is left at this time, however much it sends.
    end: Instant,
}

/// Reads a body of unknown length to its end, or for as long as a stream is waited for.
///
/// A part of a body is unpacked, and `Content-Encoding` is then removed. A whole body is as it came.
pub async fn read(
    mut incoming: ReplyBody,
    framing: Framing,
    headers: &mut HeaderMap,
    limits: &ReplyLimits<'_>,
) -> Result<(Bytes, Extent), Error> {
    let as_error = |error: BodyError| error.of_reply(limits.max_bytes);
    let limit = BodyLimit { max_bytes: limits.max_bytes, account: Some(limits.account) };
    let mut buffer = BodyBuffer::with_room(0, limit).map_err(as_error)?;
    let patience = Patience::new(framing, limits);
    let mut judge_at = Some(patience.end);
    let mut is_over = false;
    loop {
        let frame = match judge_at {
            // A timeout does not fire while frames are ready, so the clock is read too.
            Some(time) if Instant::now() >= time => None,
            Some(time) => timeout_at(time.into(), incoming.frame()).await.ok(),
            None => Some(incoming.frame().await),
        };
        let Some(frame) = frame else {
            is_over = Instant::now() >= patience.end;
            let (records, extent) = whole_records(&buffer, framing, headers, limits)?;
            if !records.is_empty() || (is_over && framing.is_surely_a_stream()) {
                headers.remove(CONTENT_ENCODING);
                return Ok((records, extent));
            }
            // So far this may be an ordinary reply that is slow, which only the call's own deadline ends.
            judge_at = if is_over { None } else { Some(patience.end) };
            continue;
        };
        let Some(frame) = frame else { return Ok((buffer.finish(), Extent::Whole)) };
        let frame = frame.map_err(|error| as_error(BodyError::broken(&error)))?;
        let Ok(piece) = frame.into_data() else { continue };
        if !framing.is_heartbeat(&piece) {
            let pause_end = Instant::now() + patience.quiet;
            judge_at = Some(if is_over { pause_end } else { pause_end.min(patience.end) });
        }
        if let Err(error) = buffer.push(piece) {
            if !framing.is_surely_a_stream() {
                return Err(as_error(error));
            }
            let (records, _) = whole_records(&buffer, framing, headers, limits)?;
            if records.is_empty() {
                return Err(as_error(error));
            }
            headers.remove(CONTENT_ENCODING);
            return Ok((records, Extent::FirstRecords));
        }
    }
}

/// Returns the whole records at the start of what has come.
fn whole_records(
    buffer: &BodyBuffer<'_>,
    framing: Framing,
    headers: &HeaderMap,
    limits: &ReplyLimits<'_>,
) -> Result<(Bytes, Extent), Error> {
    let max_bytes = MAX_PARTIAL_BYTES.min(limits.max_bytes);
    let mut text = body::unpack_start(headers, buffer.as_slice(), max_bytes);
    let extent = if text.len() > max_bytes { Extent::FirstRecords } else { Extent::StillOpen };
    text.truncate(max_bytes);
    text.truncate(framing.end_of_last_record(&text));
    text.shrink_to_fit();
    Ok((limits.account.reserve(text.len())?.attach(text), extent))
}

impl Framing {
    /// Returns `None` if a reply with these headers is never taken for a stream.
    pub fn of(headers: &HeaderMap) -> Option<Self> {
        let Some(content_type) = headers.get(CONTENT_TYPE) else { return Some(Self::TextLines) };
        let media_type = content_type.to_str().ok()?.split(';').next()?.trim().to_ascii_lowercase();
        match media_type.as_str() {
            "application/json" => Some(Self::JsonValues),
            "text/event-stream" => Some(Self::Events),
            other if LOG_TYPES.contains(&other) => Some(Self::TextLines),
            other if JSON_LINES_MARKS.iter().any(|mark| other.contains(mark)) => Some(Self::JsonLines),
            other if other.ends_with("json") => Some(Self::JsonValues),
            _ => None,
        }
    }

    fn is_surely_a_stream(self) -> bool {
        matches!(self, Self::Events | Self::JsonLines)
    }

    /// Returns whether the server sent this piece only to keep the connection open.
    fn is_heartbeat(self, piece: &[u8]) -> bool {
        if self == Self::Events {
            return piece.split(|byte| b"\r\n".contains(byte)).all(|line| line.is_empty() || line.starts_with(b":"));
        }
        piece.trim_ascii().is_empty()
    }

    fn end_of_last_record(self, text: &[u8]) -> usize {
        match self {
            Self::Events => {
                let end_of = |blank_line: &str| Some(memmem::rfind(text, blank_line.as_bytes())? + blank_line.len());
                ["\n\n", "\n\r\n", "\r\r"].into_iter().filter_map(end_of).max().unwrap_or(0)
            }
            Self::JsonLines => end_of_last_line(text).max(end_of_last_json_value(text)),
            Self::JsonValues => end_of_last_json_value(text),
            Self::TextLines => end_of_last_line(text),
        }
    }
}

impl Patience {
    fn new(framing: Framing, limits: &ReplyLimits<'_>) -> Self {
        let timeout = limits.timeout;
        let (quiet, longest) = if limits.is_write {
            (timeout / 2, timeout)
        } else if framing == Framing::TextLines {
            // Nothing tells a log from a slow report, so text gets more time than records do.
            ((timeout / 3).min(Duration::from_secs(5)), timeout / 2)
        } else {
            ((timeout / 4).min(Duration::from_secs(2)), timeout / 3)
        };
        // The rest of the call must still fit before its deadline.
        let now = Instant::now();
        let time_left = limits.deadline.saturating_duration_since(now);
        Self { quiet, end: now + longest.min(time_left.mul_f64(0.9)) }
    }
}

fn end_of_last_line(text: &[u8]) -> usize {
    memrchr(b'\n', text).map_or(0, |newline| newline + 1)
}

/// Only an object or an array counts, since a number at the end may have more digits to come.
fn end_of_last_json_value(text: &[u8]) -> usize {
    let mut values = serde_json::Deserializer::from_slice(text).into_iter::<IgnoredAny>();
    let mut end = 0;
    while let Some(Ok(_)) = values.next()
        && matches!(text[..values.byte_offset()].last(), Some(b'}' | b']'))
    {
        end = values.byte_offset();
    }
    end
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn wherever_a_stream_pauses_only_its_whole_records_are_kept() {
        let cases = [
            (Framing::Events, ["event: a\ndata: 1\ndata: 2\n\n", "data: é\r\nid: 2\r\n\r\n", "data: 3\r\r"]),
            (Framing::JsonValues, ["{\"a\":\n{\"b\":\"}\"}\n}", "\n[1,\n[2]]", "{}"]),
            (Framing::JsonLines, ["12\n", "\"{}\"\n", "{\"a\":{}}\n"]),
            (Framing::TextLines, ["one\n", "\n", "two\r\n"]),
        ];
        for (framing, records) in cases {
            let stream = records.concat();
            let ends = [0, 1, 2, 3].map(|count| records[..count].concat().len());
            for length in 0..=stream.len() {
                let expected = ends.into_iter().filter(|end| *end <= length).max();
                let end = framing.end_of_last_record(&stream.as_bytes()[..length]);
                assert_eq!(Some(end), expected, "{length} bytes of {stream:?}");
            }
        }
    }
}
