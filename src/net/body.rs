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
#[derive(Clone, Copy)]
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
    let has_zlib_wrapper = body.first().is_some_and(|method| method & 0x0f == 8);
    let (name, plain) = match coding {
        Coding::Gzip => ("gzip", read_past_limit(MultiGzDecoder::new(body), max_bytes)),
        // RFC 9110 means zlib by this name, and notes that some servers leave its wrapper out.
        Coding::Deflate if has_zlib_wrapper => ("deflate", read_past_limit(ZlibDecoder::new(body), max_bytes)),
        Coding::Deflate => ("deflate", read_past_limit(DeflateDecoder::new(body), max_bytes)),
        Coding::Brotli => ("br", read_past_limit(brotli_decompressor::Decompressor::new(body, 8192), max_bytes)),
        Coding::Zstd => ("zstd", read_zstd_frames(body, max_bytes)),
    };
    let plain = plain.map_err(|error| Error::Broken(format!("its {name} encoding is corrupt: {error}").into()))?;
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
