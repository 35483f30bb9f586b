//! Splits what a server sends into lines, within a limit on their size and on their rate.

use std::io;
use std::time::Duration;

use bytes::{Buf, Bytes};
use futures_util::stream::Fuse;
use futures_util::{Stream, StreamExt};
use tokio::time::Instant;

use super::error::Error;
use crate::diagnostic::with_causes;
use crate::net::{BodyBuffer, BodyError, BodyLimit};

/// A server that sends more than these between two responses is made to wait, so that it takes little of a core.
const WINDOW: Duration = Duration::from_millis(100);
const MAX_LINES_IN_WINDOW: usize = 1000;
const MAX_BYTES_IN_WINDOW: usize = 2 << 20;
/// A line that goes on for this much beyond its limit is taken to have no end.
const MAX_SKIPPED_BYTES: usize = 64 << 20;

pub struct Lines<S> {
    source: Fuse<S>,
    /// This has come and has not been looked at.
    unread: Bytes,
    /// The rest of the present line is to be dropped, because it was too long.
    is_skipping: bool,
    /// The last line ended with a carriage return, so a line feed that comes next belongs to it.
    follows_return: bool,
    window: Window,
}

/// What has been read since a moment.
#[derive(Default)]
struct Window {
    /// The clock is read only once the server has sent more than it may.
    last_pause: Option<Instant>,
    lines: usize,
    bytes: usize,
}

impl<S: Stream<Item = io::Result<Bytes>> + Unpin> Lines<S> {
    pub fn new(source: S) -> Self {
        let source = source.fuse();
        Self { source, unread: Bytes::new(), is_skipping: false, follows_return: false, window: Window::default() }
    }

    /// Returns the next line without its end, or `None` once the source has ended. The last line needs no end.
    ///
    /// After a line that is too large, reading may go on with the next. Dropping the future loses a part of a line.
    pub async fn next(&mut self, limit: BodyLimit<'_>) -> Result<Option<Bytes>, Error> {
        let refused = |error: BodyError| Error::Net(error.of_reply(limit.max_bytes));
        let mut line = BodyBuffer::with_room(0, limit).map_err(refused)?;
        let mut skipped_bytes = 0;
        loop {
            self.window.pause_if_full().await;
            if self.unread.is_empty() {
                let Some(piece) = self.source.next().await else {
                    return Ok(Some(line.finish()).filter(|last| !last.is_empty()));
                };
                self.unread = piece.map_err(|error| Error::broken(with_causes(&error)))?;
                continue;
            }
            let (piece, is_last) = self.take_piece();
            if self.is_skipping {
                self.window.bytes += piece.len();
                self.is_skipping = !is_last;
                skipped_bytes += piece.len();
                if skipped_bytes > MAX_SKIPPED_BYTES {
                    return Err(Error::broken("the server sends a line without an end"));
                }
                continue;
            }
            if let Err(error) = line.push(piece) {
                self.window.bytes += line.as_slice().len();
                self.window.lines += 1;
                self.is_skipping = !is_last;
                return Err(refused(error));
            }
            if is_last {
                self.window.bytes += line.as_slice().len();
                self.window.lines += 1;
                return Ok(Some(line.finish()));
            }
        }
    }

    /// Notes that a request was waiting for what has been read, so that it does not count against the server.
    pub fn forgive(&mut self) {
        self.window = Window::default();
    }

    /// Takes what has come of the present line, and returns whether that ends it.
    fn take_piece(&mut self) -> (Bytes, bool) {
        if std::mem::take(&mut self.follows_return) && self.unread[0] == b'\n' {
            self.unread.advance(1);
        }
        let Some(end) = memchr::memchr2(b'\n', b'\r', &self.unread) else {
            return (std::mem::take(&mut self.unread), false);
        };
        let piece = self.unread.split_to(end);
        self.follows_return = self.unread.get_u8() == b'\r';
        (piece, true)
    }
}

impl Window {
    async fn pause_if_full(&mut self) {
        let windows = (self.lines / MAX_LINES_IN_WINDOW).max(self.bytes / MAX_BYTES_IN_WINDOW);
        if windows == 0 {
            return;
        }
        if let Some(last_pause) = self.last_pause {
            // The future is boxed, so that a reader which never pauses does not hold the room that a timer needs.
            Box::pin(tokio::time::sleep_until(last_pause + WINDOW * windows as u32)).await;
        }
        *self = Self { last_pause: Some(Instant::now()), lines: 0, bytes: 0 };
    }
}

#[cfg(test)]
mod tests {
    use futures_util::stream;

    use super::*;

    #[tokio::test]
    async fn lines_are_the_same_wherever_the_pieces_end() {
        let mut random = fastrand::Rng::with_seed(17);
        for _ in 0..500 {
            let lines: Vec<_> = (0..random.usize(..8)).map(|_| "x".repeat(random.usize(1..14))).collect();
            let ending = ["\n", "\r\n", "\r"][random.usize(..3)];
            let text = lines.join(ending) + if lines.is_empty() || random.bool() { "" } else { ending };
            let pieces = text.as_bytes().chunks(random.usize(1..20)).map(|piece| Ok(Bytes::copy_from_slice(piece)));
            let mut reader = Lines::new(stream::iter(pieces));
            let limit = BodyLimit { max_bytes: 10, account: None };
            for line in &lines {
                match reader.next(limit).await {
                    Ok(read) => assert_eq!(read.as_deref(), Some(line.as_bytes())),
                    Err(_) => assert!(line.len() > 10),
                }
            }
            assert!(matches!(reader.next(limit).await, Ok(None)));
        }
    }
}
