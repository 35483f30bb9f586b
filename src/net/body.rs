//! Reads whole bodies, within a limit that holds both as they arrive and once they are unpacked.

use std::io::{self, Read};
use std::pin::pin;

use bytes::Bytes;
use flate2::read::{DeflateDecoder, MultiGzDecoder, ZlibDecoder};
use futures_util::TryFutureExt;
use http::HeaderMap;
use http::header::CONTENT_ENCODING;
use http_body::Body;
use http_body_util::BodyExt;

use super::error::Error;
use crate::budget::{Account, NoRoom, Reservation};
use crate::diagnostic::with_causes;

/// To work on a larger reply would hold up the other calls on a serving thread.
pub const MAX_INLINE_BYTES: usize = 256 << 10;
/// The most content codings that are undone for one body.
const MAX_CODINGS: usize = 3;
/// Servers put these in `Content-Encoding` for a body that is as it was.
const NAMES_OF_NO_CODING: [&str; 8] = ["", "identity", "none", "binary", "7bit", "8bit", "chunked", "aws-chunked"];

/// A content coding that can be undone.
#[derive(Clone, Copy, strum::Display)]
#[strum(serialize_all = "lowercase")]
enum Coding {
    Gzip,
    Deflate,
    Brotli,
    Zstd,
}

/// Why a body could not be read to its end.
pub enum BodyError {
    TooLarge,
    NoRoom(NoRoom),
    /// The connection failed, for the cause given.
    Broken(String),
}

/// The bounds within which a body is read.
#[derive(Clone, Copy)]
pub struct BodyLimit<'a> {
    pub max_bytes: usize,
    /// The body is charged to this account for as long as it lives. What the gateway fetches for itself has none.
    pub account: Option<Account<'a>>,
}

impl BodyLimit<'_> {
    /// Makes `reservation` cover a body of `bytes`.
    fn make_room(self, reservation: &mut Reservation, bytes: usize) -> Result<(), BodyError> {
        if bytes > self.max_bytes {
            return Err(BodyError::TooLarge);
        }
        let Some(account) = self.account else { return Ok(()) };
        account.grow(reservation, bytes).map_err(BodyError::NoRoom)
    }
}

/// The pieces of a body that have come. A body that arrives in one piece is not copied.
pub struct BodyBuffer<'a> {
    limit: BodyLimit<'a>,
    reservation: Reservation,
    room: usize,
    first: Bytes,
    joined: Vec<u8>,
}

impl<'a> BodyBuffer<'a> {
    pub fn with_room(room: usize, limit: BodyLimit<'a>) -> Result<Self, BodyError> {
        let mut reservation = Reservation::default();
        limit.make_room(&mut reservation, room)?;
        Ok(Self { limit, reservation, room, first: Bytes::new(), joined: Vec::new() })
    }

    pub fn push(&mut self, piece: Bytes) -> Result<(), BodyError> {
        let length = self.as_slice().len() + piece.len();
        if length > self.room {
            let grown = (self.room + self.room / 2).min(self.limit.max_bytes);
            let room = length.max(grown);
            self.limit.make_room(&mut self.reservation, room)?;
            self.room = room;
        }
        if self.as_slice().is_empty() {
            self.first = piece;
        } else {
            self.joined.reserve_exact(self.room - self.joined.len());
            self.joined.extend_from_slice(&std::mem::take(&mut self.first));
            self.joined.extend_from_slice(&piece);
        }
        Ok(())
    }

    pub fn as_slice(&self) -> &[u8] {
        if self.joined.is_empty() { &self.first } else { &self.joined }
    }

    pub fn finish(self) -> Bytes {
        if self.joined.is_empty() { self.reservation.attach(self.first) } else { self.reservation.attach(self.joined) }
    }
}

impl BodyError {
    pub(super) fn broken(error: &(dyn std::error::Error + 'static)) -> Self {
        Self::Broken(with_causes(error))
    }

    /// Converts the error of a reply that was read with a limit of `max_bytes`.
    pub fn of_reply(self, max_bytes: usize) -> Error {
        match self {
            Self::TooLarge => Error::TooLarge(max_bytes),
            Self::NoRoom(no_room) => Error::NoRoom(no_room),
            Self::Broken(cause) => Error::Broken(cause.into()),
        }
    }
}

/// Reads a body to its end.
pub async fn collect<B>(body: B, limit: BodyLimit<'_>) -> Result<Bytes, BodyError>
where
    B: Body<Data = Bytes, Error: std::error::Error + 'static>,
{
    // Room for an announced length is taken first, so that a body which cannot be held is refused before it is read.
    let announced = usize::try_from(body.size_hint().lower()).unwrap_or(usize::MAX);
    let mut buffer = BodyBuffer::with_room(announced, limit)?;
    let mut body = pin!(body);
    while !body.is_end_stream()
        && let Some(frame) = body.frame().await
    {
        let frame = frame.map_err(|error| BodyError::broken(&error))?;
        if let Ok(piece) = frame.into_data() {
            buffer.push(piece)?;
        }
    }
    Ok(buffer.finish())
}

/// Reads the body of a reply to a request of ours.
pub fn collect_reply<B>(body: B, limit: BodyLimit<'_>) -> impl Future<Output = Result<Bytes, Error>>
where
    B: Body<Data = Bytes, Error: std::error::Error + 'static>,
{
    collect(body, limit).map_err(move |error| error.of_reply(limit.max_bytes))
}

/// Undoes the body's `Content-Encoding`, and removes that header. If that cannot be done, both stay as they are.
pub async fn unpack(
    headers: &mut HeaderMap,
    body: Bytes,
    max_bytes: usize,
    account: Account<'_>,
) -> Result<Bytes, Error> {
    if !headers.contains_key(CONTENT_ENCODING) {
        return Ok(body);
    }
    let Some(codings) = known_codings(headers) else { return Ok(body) };
    headers.remove(CONTENT_ENCODING);
    if body.is_empty() || codings.is_empty() {
        return Ok(body);
    }
    let plain = match decode_all(&codings, body.clone(), max_bytes.min(MAX_INLINE_BYTES)) {
        Err(Error::TooLarge(_)) => {
            // The buffer doubles as it fills, and the old one is held while it is copied.
            account.move_to_worker(2 * max_bytes).await;
            decode_all(&codings, body, max_bytes)?
        }
        unpacked => unpacked?,
    };
    Ok(account.reserve(plain.len())?.attach(plain))
}

/// Returns what can be unpacked of a body that has not ended, up to one byte more than `max_bytes`.
pub fn unpack_start(headers: &HeaderMap, start: &[u8], max_bytes: usize) -> Vec<u8> {
    match known_codings(headers).as_deref() {
        Some([]) => start[..start.len().min(max_bytes + 1)].to_vec(),
        Some([coding]) => {
            let mut plain = Vec::new();
            // The decoder fails where the data stops, and what it gave until then is sound.
            _ = decode_into(&mut plain, *coding, start, max_bytes);
            plain
        }
        _ => Vec::new(),
    }
}

/// Returns the codings in the order in which they were applied, unless one is not known or they are too many.
fn known_codings(headers: &HeaderMap) -> Option<Vec<Coding>> {
    let mut codings = Vec::new();
    for header in headers.get_all(CONTENT_ENCODING) {
        for name in header.to_str().ok()?.to_ascii_lowercase().split(',').map(str::trim) {
            match name {
                "gzip" | "x-gzip" => codings.push(Coding::Gzip),
                "deflate" => codings.push(Coding::Deflate),
                "br" => codings.push(Coding::Brotli),
                "zstd" => codings.push(Coding::Zstd),
                _ if NAMES_OF_NO_CODING.contains(&name) => {}
                // Some servers put their charset here.
                _ if encoding_rs::Encoding::for_label(name.as_bytes()).is_some() => {}
                _ => return None,
            }
        }
    }
    if codings.len() > MAX_CODINGS { None } else { Some(codings) }
}

/// Undoes a list of codings, starting with the one that was applied last.
fn decode_all(codings: &[Coding], mut body: Bytes, max_bytes: usize) -> Result<Bytes, Error> {
    for coding in codings.iter().rev() {
        body = decode(*coding, &body, max_bytes)?;
    }
    Ok(body)
}

fn decode(coding: Coding, body: &[u8], max_bytes: usize) -> Result<Bytes, Error> {
    let mut plain = Vec::new();
    if let Err(error) = decode_into(&mut plain, coding, body, max_bytes) {
        return Err(Error::Broken(format!("its {coding} encoding is corrupt: {error}").into()));
    }
    if plain.len() > max_bytes {
        return Err(Error::TooLarge(max_bytes));
    }
    Ok(plain.into())
}

fn decode_into(plain: &mut Vec<u8>, coding: Coding, body: &[u8], max_bytes: usize) -> io::Result<()> {
    let has_zlib_wrapper = body.first().is_some_and(|method| method & 0x0f == 8);
    match coding {
        Coding::Gzip => read_past_limit(plain, MultiGzDecoder::new(body), max_bytes),
        // RFC 9110 means zlib by this name, and notes that some servers leave its wrapper out.
        Coding::Deflate if has_zlib_wrapper => read_past_limit(plain, ZlibDecoder::new(body), max_bytes),
        Coding::Deflate => read_past_limit(plain, DeflateDecoder::new(body), max_bytes),
        Coding::Brotli => read_past_limit(plain, brotli_decompressor::Decompressor::new(body, 8192), max_bytes),
        Coding::Zstd => read_zstd_frames(plain, body, max_bytes),
    }
}

/// Fills `plain` to at most one byte more than the limit, which is enough to show that the limit is passed.
fn read_past_limit(plain: &mut Vec<u8>, reader: impl Read, max_bytes: usize) -> io::Result<()> {
    reader.take((max_bytes - plain.len()) as u64 + 1).read_to_end(plain)?;
    Ok(())
}

/// Reads every frame, since the decoder stops at the end of one and a server that flushes sends several.
fn read_zstd_frames(plain: &mut Vec<u8>, mut packed: &[u8], max_bytes: usize) -> io::Result<()> {
    while !packed.is_empty() && plain.len() <= max_bytes {
        let frame = ruzstd::decoding::StreamingDecoder::new(&mut packed).map_err(io::Error::other)?;
        read_past_limit(plain, frame, max_bytes)?;
    }
    Ok(())
}
