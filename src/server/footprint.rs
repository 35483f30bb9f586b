//! An estimate of the memory that one connection holds outside the budget: the buffers of hyper and rustls, the heads
//! of its requests, and the bodies and responses that are too small for the budget to count. A client can make these
//! many times their usual size, so they are counted as they grow.

use http::Version;
use http::request::Parts;

use crate::budget::MAX_UNCOUNTED_BYTES;

/// The task, and hyper's state with its first buffers.
pub const CONNECTION_BYTES: usize = 12 << 10;
/// What TLS adds to a connection.
const TLS_BYTES: usize = 6 << 10;
/// What HTTP/2 adds to a connection.
const HTTP2_BYTES: usize = 10 << 10;
/// What a piece of a response takes while it waits to be sent, beside its content.
pub const CHUNK_BYTES: usize = 512;
/// The most that hyper reads ahead on HTTP/1, which is also the limit on a request's head.
pub const MAX_READ_BUFFER: usize = 64 << 10;
/// The most that an HTTP/2 client may send ahead of our reading, on a stream and on the whole connection.
pub const HTTP2_WINDOW: usize = 256 << 10;

/// The state of a request, beside its head.
const REQUEST_BYTES: usize = 3 << 10;
/// What an HTTP/2 request adds to that until it is answered.
const HTTP2_WORK_BYTES: usize = 8 << 10;
/// A stream's place in the tables of an HTTP/2 connection, which never shrink.
const HTTP2_STREAM_BYTES: usize = 768;
/// The entry of a header in its map, beside its text.
const HEADER_BYTES: usize = 96;
/// The read buffer that `CONNECTION_BYTES` includes.
const FIRST_READ_BUFFER: usize = 8 << 10;
/// What rustls keeps for a client that does not read.
const TLS_WRITE_BUFFER: usize = 64 << 10;
/// A connection takes no further request while those in flight hold this much.
const MAX_REQUEST_BYTES: usize = 8 << 20;

/// The parts of one connection's memory.
#[derive(Default)]
pub struct Footprint {
    /// What the connection's protocols add to `CONNECTION_BYTES`.
    protocols: usize,
    is_http2: bool,
    /// The bytes that were read since a request last ended.
    read: usize,
    /// The size that the read buffer has grown to. hyper never gives that memory back.
    read_buffer: usize,
    write_buffer: usize,
    /// The sums over the requests in flight.
    requests: RequestSize,
    /// The number of HTTP/2 requests that are not yet answered, and the most that there have been.
    streams: usize,
    most_streams: usize,
    /// The pieces of responses that wait to be sent.
    chunks: usize,
}

/// The memory that a request may hold until its response ends.
#[derive(Clone, Copy, Default)]
pub struct RequestSize {
    /// Its state and its head.
    held: usize,
    /// What goes when it is answered, such as the part of its body that the budget does not count.
    working: usize,
    /// The part of its body that HTTP/2 lets the client send before we read it.
    sent_ahead: usize,
}

impl RequestSize {
    /// Measures a request whose body has `body_length` bytes, if that is known.
    pub fn of(head: &Parts, body_length: Option<u64>) -> Self {
        let body_length = usize::try_from(body_length.unwrap_or(u64::MAX)).unwrap_or(usize::MAX);
        let mut size = Self { held: REQUEST_BYTES, working: body_length.min(MAX_UNCOUNTED_BYTES), sent_ahead: 0 };
        size.held += head.uri.path_and_query().map_or(0, |target| target.as_str().len());
        for (name, value) in &head.headers {
            size.held += HEADER_BYTES + name.as_str().len() + value.len();
        }
        if head.version == Version::HTTP_2 {
            size.working += HTTP2_WORK_BYTES;
            size.sent_ahead = body_length.min(HTTP2_WINDOW);
        }
        size
    }
}

impl Footprint {
    pub fn bytes(&self) -> usize {
        let requests = self.requests.held + self.requests.working + self.requests.sent_ahead.min(HTTP2_WINDOW);
        let buffers = self.read_buffer + self.write_buffer + self.most_streams * HTTP2_STREAM_BYTES;
        CONNECTION_BYTES + self.protocols + buffers + requests + self.chunks
    }

    pub fn record_tls(&mut self) {
        self.protocols += TLS_BYTES;
    }

    pub fn record_http2(&mut self) {
        self.protocols += HTTP2_BYTES;
        self.is_http2 = true;
    }

    pub fn is_http2(&self) -> bool {
        self.is_http2
    }

    pub fn record_read(&mut self, bytes: usize) {
        // A request's head can keep one buffer alive while its body fills another.
        self.read = (self.read + bytes).min(2 * MAX_READ_BUFFER);
        if self.read >= FIRST_READ_BUFFER {
            self.read_buffer = self.read_buffer.max(self.read.next_power_of_two());
        }
    }

    pub fn record_blocked_write(&mut self) {
        self.write_buffer = TLS_WRITE_BUFFER;
    }

    pub fn has_room_for_request(&self) -> bool {
        self.requests.held + self.requests.working < MAX_REQUEST_BYTES
    }

    pub fn add_stream(&mut self) {
        self.streams += 1;
        self.most_streams = self.most_streams.max(self.streams);
    }

    pub fn remove_stream(&mut self) {
        self.streams -= 1;
    }

    pub fn add_request(&mut self, size: RequestSize) {
        self.requests.held += size.held;
        self.requests.working += size.working;
        self.requests.sent_ahead += size.sent_ahead;
    }

    pub fn record_answer(&mut self, size: RequestSize) {
        self.requests.working -= size.working;
        self.requests.sent_ahead -= size.sent_ahead;
    }

    pub fn remove_request(&mut self, size: RequestSize) {
        self.read = 0;
        self.requests.held -= size.held;
    }

    pub fn add_chunk(&mut self, bytes: usize) {
        self.chunks += bytes;
    }

    pub fn remove_chunk(&mut self, bytes: usize) {
        self.chunks -= bytes;
    }
}
