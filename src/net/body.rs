//! Whole bodies, within a limit that holds both as they arrive and once they are unpacked.

use std::io::{self, Read};
use std::pin::pin;

use bytes::Bytes;
use flate2::read::{DeflateDecoder, MultiGzDecoder, ZlibDecoder};
use http::HeaderMap;
use http::header::CONTENT_ENCODING;
use http_body::Body;
use http_body_util::BodyExt;

use super::Error;
use crate::diagnostic::with_causes;

pub enum BodyError {
    TooLarge,
    Broken(String),
}

impl BodyError {
    pub(super) fn of_reply(self, max_bytes: usize) -> Error {
        match self {
            Self::TooLarge => Error::TooLarge(max_bytes),
            Self::Broken(cause) => Error::Broken(cause),
        }
    }
}

/// A body that arrives in one piece is not copied.
pub async fn collect<B>(body: B, max_bytes: usize) -> Result<Bytes, BodyError>
where
    B: Body<Data = Bytes, Error: std::error::Error + 'static>,
{
    /// A peer's word on the length reserves no more than this.
    const MAX_RESERVED: usize = 1 << 20;
    let announced = usize::try_from(body.size_hint().lower())
        .ok()
        .filter(|length| *length <= max_bytes)
        .ok_or(BodyError::TooLarge)?;
    let (mut body, mut first, mut joined) = (pin!(body), Bytes::new(), Vec::new());
    while !body.is_end_stream()
        && let Some(frame) = body.frame().await
    {
        let Ok(piece) = frame.map_err(|error| BodyError::Broken(with_causes(&error)))?.into_data() else { continue };
        if first.len() + joined.len() + piece.len() > max_bytes {
            return Err(BodyError::TooLarge);
        }
        if first.is_empty() && joined.is_empty() {
            first = piece;
        } else {
            joined.reserve(announced.min(MAX_RESERVED).saturating_sub(joined.len()));
            joined.extend_from_slice(&std::mem::take(&mut first));
            joined.extend_from_slice(&piece);
        }
    }
    Ok(if joined.is_empty() { first } else { joined.into() })
}

pub async fn unpack(headers: &mut HeaderMap, body: Bytes, max_bytes: usize) -> Result<Bytes, Error> {
    /// Unpacking more than this would hold up the other calls on a serving thread.
    const INLINE: usize = 256 << 10;
    let Some(codings) = headers.remove(CONTENT_ENCODING).filter(|_| !body.is_empty()) else { return Ok(body) };
    let codings = String::from_utf8_lossy(codings.as_bytes()).to_ascii_lowercase();
    let unpack_to = move |limit| {
        codings.rsplit(',').take(3).try_fold(body.clone(), |body, coding| decode(coding.trim(), body, limit))
    };
    match unpack_to(max_bytes.min(INLINE)) {
        Err(Error::TooLarge(_)) => tokio::task::spawn_blocking(move || unpack_to(max_bytes))
            .await
            .map_err(|error| Error::Broken(error.to_string()))?,
        unpacked => unpacked,
    }
}

fn decode(coding: &str, body: Bytes, max_bytes: usize) -> Result<Bytes, Error> {
    let corrupt = |error: io::Error| Error::Broken(format!("its {coding} encoding is corrupt: {error}"));
    let within_limit =
        |plain: Vec<u8>| if plain.len() > max_bytes { Err(Error::TooLarge(max_bytes)) } else { Ok(plain.into()) };
    let reader: Box<dyn Read> = match coding {
        "gzip" | "x-gzip" => Box::new(MultiGzDecoder::new(&*body)),
        // RFC 9110 means zlib by this name, and notes that some servers leave its wrapper out.
        "deflate" if body.first().is_some_and(|method| method & 0x0f == 8) => Box::new(ZlibDecoder::new(&*body)),
        "deflate" => Box::new(DeflateDecoder::new(&*body)),
        "br" => Box::new(brotli_decompressor::Decompressor::new(&*body, 8192)),
        "zstd" => return zstd_frames(&body, max_bytes).map_err(corrupt).and_then(within_limit),
        _ => return Ok(body),
    };
    let mut plain = Vec::new();
    reader.take(max_bytes as u64 + 1).read_to_end(&mut plain).map_err(corrupt)?;
    within_limit(plain)
}

/// The decoder stops at the end of a frame, and a server that flushes sends several.
fn zstd_frames(mut packed: &[u8], max_bytes: usize) -> io::Result<Vec<u8>> {
    let mut plain = Vec::new();
    while !packed.is_empty() && plain.len() <= max_bytes {
        let frame = ruzstd::decoding::StreamingDecoder::new(&mut packed).map_err(io::Error::other)?;
        frame.take((max_bytes - plain.len()) as u64 + 1).read_to_end(&mut plain)?;
    }
    Ok(plain)
}
