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

/// Reads a body to its end. A body that arrives in one piece is not copied.
pub async fn collect<B>(body: B, limit: BodyLimit<'_>) -> Result<Bytes, BodyError>
where
    B: Body<Data = Bytes, Error: std::error::Error + 'static>,
{
    // Room for an announced length is taken first, so that a body which cannot be held is refused before it is read.
    let mut room = usize::try_from(body.size_hint().lower()).unwrap_or(usize::MAX);
    let mut reservation = Reservation::default();
    limit.make_room(&mut reservation, room)?;

    let mut body = pin!(body);
    let mut first = Bytes::new();
    let mut joined = Vec::new();
    while !body.is_end_stream()
        && let Some(frame) = body.frame().await
    {
        let frame = frame.map_err(|error| BodyError::Broken(with_causes(&error)))?;
        let Ok(piece) = frame.into_data() else { continue };
        let length = first.len() + joined.len() + piece.len();
        if length > room {
            let grown = (room + room / 2).min(limit.max_bytes);
            room = length.max(grown);
            limit.make_room(&mut reservation, room)?;
        }
        if first.is_empty() && joined.is_empty() {
            first = piece;
        } else {
            joined.reserve_exact(room - joined.len());
            joined.extend_from_slice(&std::mem::take(&mut first));
            joined.extend_from_slice(&piece);
        }
    }
    Ok(if joined.is_empty() { reservation.attach(first) } else { reservation.attach(joined) })
}

/// Reads the body of a reply to a request of ours.
pub fn collect_reply<B>(body: B, limit: BodyLimit<'_>) -> impl Future<Output = Result<Bytes, Error>>
where
    B: Body<Data = Bytes, Error: std::error::Error + 'static>,
{
    collect(body, limit).map_err(move |error| match error {
        BodyError::TooLarge => Error::TooLarge(limit.max_bytes),
        BodyError::NoRoom(no_room) => Error::NoRoom(no_room),
        BodyError::Broken(cause) => Error::Broken(cause.into()),
    })
}

/// Undoes the body's `Content-Encoding`, and removes that header.
pub async fn unpack(
    headers: &mut HeaderMap,
    body: Bytes,
    max_bytes: usize,
    account: Account<'_>,
) -> Result<Bytes, Error> {
    let Some(codings) = headers.remove(CONTENT_ENCODING) else { return Ok(body) };
    if body.is_empty() {
        return Ok(body);
    }
    let codings = String::from_utf8_lossy(codings.as_bytes()).to_ascii_lowercase();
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

/// Undoes a list of codings, starting with the one that was applied last.
fn decode_all(codings: &str, mut body: Bytes, max_bytes: usize) -> Result<Bytes, Error> {
    for coding in codings.rsplit(',').take(MAX_CODINGS) {
        body = decode(coding.trim(), body, max_bytes)?;
    }
    Ok(body)
}

/// Undoes one coding. A coding that is not known leaves the body as it is.
fn decode(coding: &str, body: Bytes, max_bytes: usize) -> Result<Bytes, Error> {
    let has_zlib_wrapper = body.first().is_some_and(|method| method & 0x0f == 8);
    let plain = match coding {
        "gzip" | "x-gzip" => read_past_limit(MultiGzDecoder::new(&*body), max_bytes),
        // RFC 9110 means zlib by this name, and notes that some servers leave its wrapper out.
        "deflate" if has_zlib_wrapper => read_past_limit(ZlibDecoder::new(&*body), max_bytes),
        "deflate" => read_past_limit(DeflateDecoder::new(&*body), max_bytes),
        "br" => read_past_limit(brotli_decompressor::Decompressor::new(&*body, 8192), max_bytes),
        "zstd" => read_zstd_frames(&body, max_bytes),
        _ => return Ok(body),
    };
    let plain = plain.map_err(|error| Error::Broken(format!("its {coding} encoding is corrupt: {error}").into()))?;
    if plain.len() > max_bytes {
        return Err(Error::TooLarge(max_bytes));
    }
    Ok(plain.into())
}

/// Reads at most one byte more than the limit, which is enough to show that the limit is passed.
fn read_past_limit(reader: impl Read, max_bytes: usize) -> io::Result<Vec<u8>> {
    let mut plain = Vec::new();
    reader.take(max_bytes as u64 + 1).read_to_end(&mut plain)?;
    Ok(plain)
}

/// Reads every frame, since the decoder stops at the end of one and a server that flushes sends several.
fn read_zstd_frames(mut packed: &[u8], max_bytes: usize) -> io::Result<Vec<u8>> {
    let mut plain = Vec::new();
    while !packed.is_empty() && plain.len() <= max_bytes {
        let frame = ruzstd::decoding::StreamingDecoder::new(&mut packed).map_err(io::Error::other)?;
        frame.take((max_bytes - plain.len()) as u64 + 1).read_to_end(&mut plain)?;
    }
    Ok(plain)
}
