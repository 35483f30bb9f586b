//! Tells pictures, sounds, videos and fonts by their bytes, since labels are often wrong.

use std::sync::LazyLock;

use regex::bytes::Regex;

use super::key_search::KeySearch;

/// No field with its value fits in fewer characters.
const MIN_TEXT_LENGTH: usize = 6;
/// Compressed data seldom has this many printable bytes in a row, so a word among them is not there by chance.
const MIN_PROSE_LENGTH: usize = 16;

/// How the files of each format begin: with a signature and, where that is fixed, the start of their first part.
const HEADERS: [&str; 14] = [
    r"\x89PNG\r\n\x1a\n\x00\x00\x00\x0dIHDR",
    // JPEG
    r"\xff\xd8\xff[\xc0-\xfe]",
    r"GIF8[79]a",
    r"RIFF....(?:WEBPVP8|WAVE|AVI )",
    // TIFF
    r"II\*\x00|MM\x00\*",
    // BMP
    r"BM....\x00\x00\x00\x00",
    // Icons
    r"\x00\x00[\x01\x02]\x00[^\x00]\x00",
    // MP4, QuickTime, AVIF and HEIC
    r"\x00\x00..ftyp",
    // WebM and Matroska
    r"\x1a\x45\xdf\xa3",
    r"OggS\x00|fLaC|FORM....AIF",
    // MP3 and AAC
    r"ID3[\x02-\x04]|\xff[\xe2\xe3\xf1-\xf3\xf9-\xfb]",
    r"wOF[F2]",
    // OpenType
    r"OTTO\x00|ttcf\x00",
    // TrueType
    r"\x00\x01\x00\x00\x00",
];

/// How ZIP, gzip, PDF and the older office formats begin. The newer ones are ZIP.
const FILE_SIGNATURES: [&[u8]; 4] = [b"PK\x03\x04", b"\x1f\x8b\x08", b"%PDF-", b"\xd0\xcf\x11\xe0"];

/// Returns the media type of an image in one of the four formats that models take.
pub fn image_type(bytes: &[u8]) -> Option<&'static str> {
    match bytes {
        [0x89, b'P', b'N', b'G', b'\r', b'\n', 0x1a, b'\n', ..] => Some("image/png"),
        [0xff, 0xd8, 0xff, ..] => Some("image/jpeg"),
        [b'G', b'I', b'F', b'8', b'7' | b'9', b'a', ..] => Some("image/gif"),
        [b'R', b'I', b'F', b'F', _, _, _, _, b'W', b'E', b'B', b'P', ..] => Some("image/webp"),
        _ => None,
    }
}

/// Returns whether the bytes begin as a picture, a sound, a video or a font does, and are not text.
pub fn is_media(bytes: &[u8]) -> bool {
    static HEADER: LazyLock<Regex> = LazyLock::new(|| regex(&format!(r"(?s-u)\A(?:{})", HEADERS.join("|"))));

    HEADER.is_match(bytes) && (bytes.contains(&0) || std::str::from_utf8(bytes).is_err())
}

/// Returns whether the bytes are media, an archive or a document, which would be ruined if they were read as text.
pub fn is_binary_file(bytes: &[u8]) -> bool {
    is_media(bytes) || FILE_SIGNATURES.iter().any(|signature| bytes.starts_with(signature))
}

/// Returns whether one of the keys is in the file's metadata, or in text that only follows the start of such a file.
pub fn may_hold_key(bytes: &[u8], search: &KeySearch) -> bool {
    texts_within(bytes)
        .any(|text| search.is_quoted_in(text) || (text.len() >= MIN_PROSE_LENGTH && search.may_be_in(text)))
}

fn texts_within(bytes: &[u8]) -> impl Iterator<Item = &str> {
    static TEXT: LazyLock<Regex> =
        LazyLock::new(|| regex(&format!(r"[\t\n\r -~\u{{a0}}-\u{{fffc}}]{{{MIN_TEXT_LENGTH},}}")));

    TEXT.find_iter(bytes).filter_map(|run| std::str::from_utf8(run.as_bytes()).ok())
}

fn regex(pattern: &str) -> Regex {
    Regex::new(pattern).expect("the pattern is a constant")
}
