//! The open connections to one origin that can take a request, and how long each is kept.
//!
//! A write that meets the server's close of an idle connection has an unknown outcome, so we must be the ones to close it.

use std::time::{Duration, Instant};

use http::{HeaderMap, HeaderName};

use super::http1::Http1Connection;
use super::http2::{Http2Connection, StreamSlot};

/// No connection is kept idle for longer. HTTP/2 can have all of it, since its close says which requests were read.
pub const LONGEST_IDLE_TIME: Duration = Duration::from_secs(30);
/// Node, Apache and uvicorn close an HTTP/1.1 connection after 5 seconds, and do not always say so.
pub const USUAL_IDLE_TIME: Duration = Duration::from_secs(4);
/// A connection is given up this long before its server says that it will close it.
const IDLE_MARGIN: Duration = Duration::from_secs(1);
static KEEP_ALIVE: HeaderName = HeaderName::from_static("keep-alive");

#[derive(Default)]
pub struct IdleConnections {
    /// The last of these was used most recently.
    http1: Vec<Kept<Http1Connection>>,
    /// Requests share the first of these that has room. There are several only if the server limits its streams.
    http2: Vec<Kept<Http2Connection>>,
}

/// The way on which one request leaves: a connection of its own, or a stream of a shared one.
pub enum Lane {
    Http1(Http1Connection),
    Http2(StreamSlot),
}

struct Kept<C> {
    connection: C,
    until: Instant,
}

impl IdleConnections {
    /// Returns a lane on a connection that is still open and safe to use, if there is one.
    pub fn take(&mut self, now: Instant) -> Option<Lane> {
        self.http2.retain_mut(|kept| now < kept.until && kept.connection.is_usable());
        if let Some(kept) = self.http2.iter_mut().find(|kept| kept.connection.has_room()) {
            kept.until = now + LONGEST_IDLE_TIME;
            return Some(Lane::Http2(kept.connection.take_slot()));
        }
        while let Some(kept) = self.http1.pop() {
            if now < kept.until && kept.connection.is_ready() {
                return Some(Lane::Http1(kept.connection));
            }
        }
        None
    }

    pub fn keep_http1(&mut self, connection: Http1Connection, until: Instant) {
        self.http1.push(Kept { connection, until });
    }

    pub fn keep_http2(&mut self, connection: Http2Connection, now: Instant) {
        self.http2.push(Kept { connection, until: now + LONGEST_IDLE_TIME });
    }

    pub fn close_expired(&mut self, now: Instant) {
        self.http1.retain(|kept| now < kept.until);
        self.http2.retain_mut(|kept| now < kept.until && kept.connection.is_usable());
    }
}

/// Returns how long the HTTP/1.1 connection of a reply with these headers can be idle and still be safe to use.
pub fn allowed_idle_time(headers: &HeaderMap) -> Duration {
    match stated_idle_time(headers) {
        Some(stated) => stated.saturating_sub(IDLE_MARGIN).max(stated / 2).min(LONGEST_IDLE_TIME),
        None => USUAL_IDLE_TIME,
    }
}

/// Reads a header such as `Keep-Alive: timeout=5, max=100`.
fn stated_idle_time(headers: &HeaderMap) -> Option<Duration> {
    let header = headers.get(&KEEP_ALIVE)?.to_str().ok()?;
    let mut parameters = header.split([',', ';']).filter_map(|parameter| parameter.split_once('='));
    let (_, seconds) = parameters.find(|(name, _)| name.trim().eq_ignore_ascii_case("timeout"))?;
    Some(Duration::from_secs(seconds.trim_matches([' ', '"']).parse().ok()?))
}

#[cfg(test)]
mod tests {
    use http::HeaderValue;

    use super::*;

    #[test]
    fn a_connection_is_given_up_before_its_server_closes_it() {
        let cases = [
            ("timeout=5, max=100", 4000),
            ("max=7, Timeout = 3", 2000),
            ("timeout=1", 500),
            ("timeout=0", 0),
            ("timeout=18446744073709551615", 30_000),
            ("timeout=soon", 4000),
            ("", 4000),
        ];
        for (header, milliseconds) in cases {
            let headers = HeaderMap::from_iter([(KEEP_ALIVE.clone(), HeaderValue::from_static(header))]);
            assert_eq!(allowed_idle_time(&headers).as_millis(), milliseconds, "{header}");
        }
    }
}
