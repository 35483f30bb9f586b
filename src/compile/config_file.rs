//! The first step, source: reads and parses a pair's config.

use std::io;
use std::path::Path;

use bytes::Bytes;

use super::job::Job;
use crate::config::{self, ApiConfig, Auth, Expose, Files, Setting, Source};
use crate::diagnostic::{Code, Diagnostic, Place};
use crate::source::Inputs;
use crate::text;

/// A pair's config as it is written, with its references unresolved.
pub struct ConfigFile {
    /// It is `None` for a pair that is only a spec.
    pub bytes: Option<Bytes>,
    pub source: Source,
    pub config: ApiConfig,
}

impl ConfigFile {
    /// Reads the config of a job's pair, or reports why there is none to go on with.
    pub fn read(job: &Job, inputs: &mut Inputs, findings: &mut Vec<Diagnostic>) -> Option<Self> {
        let mut file = match &job.pair.config {
            Some(path) => Self::read_at(path, job, inputs, findings)?,
            None => {
                let config = ApiConfig { expose: Expose::Read, ..ApiConfig::default() };
                Self { bytes: None, source: Source::default(), config }
            }
        };
        if let Some(base_url) = &job.pair.base_url {
            file.config.base_url = Some(Setting::Literal(base_url.clone()));
        }
        if let Some(auth) = &job.pair.auth {
            file.config.auth = Some(Auth::clone(auth));
        }
        Some(file)
    }

    fn read_at(path: &Path, job: &Job, inputs: &mut Inputs, findings: &mut Vec<Diagnostic>) -> Option<Self> {
        let (bytes, source) = match read_text(path, job, inputs) {
            Ok(read) => read,
            Err(error) => {
                findings.push(unreadable_config(path, &error));
                return None;
            }
        };
        if let Err(finding) = config::check_api_name(&job.pair.name) {
            findings.push(finding.at(Place::file(source.name())));
        }
        let config = source.read(findings)?;
        Some(Self { bytes: Some(bytes), source, config })
    }
}

/// Reads a config from the job, from its snapshot or else from the disk, and returns its bytes and its text.
fn read_text(path: &Path, job: &Job, inputs: &mut Inputs) -> io::Result<(Bytes, Source)> {
    let bytes = match (&job.config_text, job.replay.of_local_files()) {
        (Some(text), _) => text.clone().into(),
        (None, Some(snapshot)) => snapshot.file(job.pair.directory(), path)?,
        (None, None) => inputs.read(path)?,
    };
    let source = decode_config(path, &bytes)?;
    Ok((bytes, source))
}

pub fn decode_config(path: &Path, bytes: &[u8]) -> io::Result<Source> {
    Ok(Source::new(path.display().to_string(), text::decode(bytes.to_vec())?))
}

pub fn unreadable_config(path: &Path, error: &io::Error) -> Diagnostic {
    Code::ConfigUnreadable.says(format!("cannot read it: {error}")).at(Place::file(path.display().to_string()))
}
