//! Reads server-sent events.

use std::time::Duration;

use bytes::Bytes;
use futures_util::FutureExt;
use http::HeaderValue;
use http_body_util::{BodyDataStream, BodyExt};

use super::error::Error;
use super::lines::Lines;
use crate::net::{BodyBuffer, BodyError, BodyLimit, ReplyBody};

/// A server ends a stream just after its response. One that takes longer than this loses its connection.
const TIME_TO_END: Duration = Duration::from_secs(1);
const MAX_ID_BYTES: usize = 1024;
const MAX_DISCARDED_BYTES: usize = 1024;

pub struct EventReader {
    lines: Lines<BodyDataStream<ReplyBody>>,
    pub resumption: Resumption,
}

/// What a server has said of how its stream can be taken up again.
#[derive(Clone, Default)]
pub struct Resumption {
    pub last_id: Option<HeaderValue>,
    pub pause: Option<Duration>,
}

pub enum Event {
    Message(Bytes),
    /// HTTP+SSE names in this event the address that messages are to be sent to.
    Endpoint(Bytes),
}

impl EventReader {
    pub fn new(body: ReplyBody, resumption: Resumption) -> Self {
        Self { lines: Lines::new(body.into_data_stream()), resumption }
    }

    /// Returns the next event that has data, or `None` at the end. Dropping the future loses a part of an event.
    pub async fn next(&mut self, limit: BodyLimit<'_>) -> Result<Option<Event>, Error> {
        let refused = |error: BodyError| Error::Net(error.of_reply(limit.max_bytes));
        let mut data = BodyBuffer::with_room(0, limit).map_err(refused)?;
        let mut name = Bytes::new();
        let mut id = None;
        while let Some(line) = self.lines.next(limit).await? {
            if line.is_empty() {
                if id.is_some() {
                    self.resumption.last_id = id.take();
                }
                let ended = std::mem::replace(&mut data, BodyBuffer::with_room(0, limit).map_err(refused)?).finish();
                match &*std::mem::take(&mut name) {
                    _ if ended.is_empty() => {}
                    b"" | b"message" => return Ok(Some(Event::Message(ended))),
                    b"endpoint" => return Ok(Some(Event::Endpoint(ended))),
                    _ => {}
                }
                continue;
            }
            let (field, value) = split_field(&line);
            match field {
                b"data" => {
                    if !data.as_slice().is_empty() {
                        data.push(Bytes::from_static(b"\n")).map_err(refused)?;
                    }
                    data.push(value).map_err(refused)?;
                }
                b"event" => name = value,
                b"id" if value.len() <= MAX_ID_BYTES => id = HeaderValue::from_bytes(&value).ok(),
                b"retry" => self.resumption.pause = milliseconds(&value).or(self.resumption.pause),
                _ => {}
            }
        }
        Ok(None)
    }

    /// Notes that a request was waiting for the last event.
    pub fn forgive(&mut self) {
        self.lines.forgive();
    }

    /// Reads on to the end of a stream that has given its response, so that its connection can be used again.
    pub fn finish(mut self) {
        let mut rest = Box::pin(async move {
            _ = self.next(BodyLimit { max_bytes: MAX_DISCARDED_BYTES, account: None }).await;
        });
        if (&mut rest).now_or_never().is_none() {
            tokio::spawn(tokio::time::timeout(TIME_TO_END, rest));
        }
    }
}

fn split_field(line: &Bytes) -> (&[u8], Bytes) {
    let text = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line);
    let Some(colon) = memchr::memchr(b':', text) else { return (text, Bytes::new()) };
    let value = &text[colon + 1..];
    (&text[..colon], line.slice_ref(value.strip_prefix(b" ").unwrap_or(value)))
}

fn milliseconds(text: &[u8]) -> Option<Duration> {
    let count: u32 = std::str::from_utf8(text).ok()?.parse().ok()?;
    Some(Duration::from_millis(count.into()))
}
