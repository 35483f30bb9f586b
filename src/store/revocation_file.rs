//! The format of `revoked-keys`, and how damage to it is found.
//!
//! A record is a blank line, a key's hash in hex, and a line with the checksum of that hash. The checksum shows damage
//! that leaves a hash well-formed. A hash needs none, since the first release wrote none, and neither do people.

use std::collections::HashSet;
use std::fs::{DirBuilder, File};
use std::io::{self, Write};
use std::os::unix::fs::DirBuilderExt;
use std::path::Path;

use crate::text;

const CHECKSUM_LABEL: &str = "sum:";
const CHECKSUM_DIGITS: usize = 16;

/// The SHA-256 of an API key.
pub type KeyHash = [u8; 32];

/// What the file holds.
#[derive(Default)]
pub struct Content {
    pub hashes: HashSet<KeyHash>,
    /// The first digits of each hash whose write was cut short, and never repeated.
    pub torn_hashes: Vec<String>,
    /// The number of the first line that is damaged, counted from 1.
    pub damaged_line: Option<usize>,
}

/// Reads all that can be read of the file's bytes.
pub fn parse(bytes: &[u8]) -> Content {
    let text = String::from_utf8_lossy(bytes).to_ascii_lowercase();
    let lines: Vec<_> = text.split('\n').map(str::trim).collect();
    let hashes: HashSet<KeyHash> = lines.iter().filter_map(|line| text::from_hex(line)).collect();
    let mut intact_lines: Vec<_> = hashes.iter().flat_map(|hash| [text::hex(hash), checksum_line(hash)]).collect();
    intact_lines.sort_unstable();

    let mut content = Content { hashes, ..Content::default() };
    let mut may_begin_record = false;
    for (index, line) in lines.iter().enumerate() {
        // A write that was cut short and then repeated has left the start of an intact line.
        if line.is_empty() || begins_any(line, &intact_lines) {
            may_begin_record = line.is_empty() || line.starts_with(CHECKSUM_LABEL);
            continue;
        }
        // A whole record ends with a line break, and the next begins with one. A torn record lacks its own.
        let is_torn = match lines.get(index + 1) {
            Some(next) => may_begin_record && !next.is_empty() && !next.starts_with(CHECKSUM_LABEL),
            None => true,
        };
        if is_torn && is_start_of_hash(line) {
            content.torn_hashes.push((*line).to_owned());
        } else if content.damaged_line.is_none() {
            content.damaged_line = Some(index + 1);
        }
    }
    content
}

fn begins_any(start: &str, sorted_lines: &[String]) -> bool {
    let position = sorted_lines.partition_point(|line| line.as_str() < start);
    sorted_lines.get(position).is_some_and(|line| line.starts_with(start))
}

fn is_start_of_hash(line: &str) -> bool {
    line.len() < 2 * size_of::<KeyHash>() && line.bytes().all(|byte| byte.is_ascii_hexdigit())
}

fn checksum_line(hash: &KeyHash) -> String {
    let checksum = text::short_hash(&[&text::hex(hash)]);
    format!("{CHECKSUM_LABEL}{checksum:0CHECKSUM_DIGITS$x}")
}

fn record(hash: &KeyHash) -> String {
    format!("\n{}\n{}\n", text::hex(hash), checksum_line(hash))
}

/// Adds a record for each hash, and returns once they are on the disk.
pub fn append(path: &Path, hashes: &HashSet<KeyHash>) -> io::Result<()> {
    let directory = path.with_file_name(".");
    if let Some(parent) = path.parent() {
        DirBuilder::new().recursive(true).mode(0o700).create(parent)?;
    }
    let records: String = hashes.iter().map(record).collect();
    let mut file = File::options().create(true).append(true).open(path)?;
    file.write_all(records.as_bytes())?;
    file.sync_all()?;
    File::open(directory)?.sync_all()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn hashes() -> [KeyHash; 3] {
        let mut rng = fastrand::Rng::with_seed(1);
        std::array::from_fn(|_| std::array::from_fn(|_| rng.u8(..)))
    }

    fn first_release_record(hash: &KeyHash) -> String {
        format!("\n{}\n", text::hex(hash))
    }

    #[test]
    fn no_changed_or_lost_byte_loses_a_hash_unnoticed() {
        let intact = hashes().iter().map(record).collect::<String>().into_bytes();
        for position in 0..intact.len() {
            for replacement in [&b""[..], b"0", b"f", b"x", b"\n", b" ", b"\0", b"\xff"] {
                let content = parse(&[&intact[..position], replacement, &intact[position + 1..]].concat());
                let is_whole = hashes().iter().all(|hash| content.hashes.contains(hash));
                assert!(is_whole || content.damaged_line.is_some(), "{replacement:?} at {position}");
            }
        }
    }

    #[test]
    fn a_write_that_was_cut_anywhere_is_no_damage() {
        let [before, cut, after] = hashes();
        for write in [record, first_release_record] {
            for length in 0..write(&cut).len() {
                for rest in [String::new(), write(&after), write(&cut)] {
                    let content = parse((write(&before) + &write(&cut)[..length] + &rest).as_bytes());
                    assert_eq!(content.damaged_line, None, "cut at {length}");
                    assert!(content.hashes.contains(&before));
                    assert!(content.torn_hashes.iter().all(|start| text::hex(&cut).starts_with(start)));
                    assert!(length < 2 || content.hashes.contains(&cut) || content.torn_hashes.len() == 1);
                }
            }
        }
    }

    #[test]
    fn a_short_line_that_no_cut_explains_is_damage() {
        let [first, second, third] = hashes().map(|hash| text::hex(&hash));
        let short = &second[1..];
        assert_eq!(parse(format!("\n{first}\n\n{short}\n\n{third}\n").as_bytes()).damaged_line, Some(4));
        assert_eq!(parse(format!("{first}\n{short}\n{third}\n").as_bytes()).damaged_line, Some(2));
    }
}
