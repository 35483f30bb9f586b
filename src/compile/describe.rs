//! The third step, describe: reads the spec, all that it refers to, and the guides.

use std::path::{Path, PathBuf};

use url::Url;

use super::job::Job;
use super::live_listing::LiveListing;
use super::management::ManagementApi;
use super::settings::{PairSettings, SpecFile, SpecLocation};
use crate::catalog::Guides;
use crate::config::UrlKeys;
use crate::diagnostic::{Code, Diagnostic};
use crate::source::{FilesRead, Inputs, ReadOptions, Remote, SpecFiles, guides};
use crate::spec::{self, Description};

/// What an API's spec and guides say, and the files that they are made of.
pub struct SpecAndGuides {
    /// It is `None` if the spec cannot be read, which has been reported.
    pub description: Option<Description>,
    pub guides: Guides,
    /// The files that the spec refers to and that could not be used, each with the reason.
    pub unreadable: Vec<(Url, String)>,
    pub files: FilesRead,
}

impl SpecAndGuides {
    /// Reads the spec and the guides. The guides are read even if the spec is broken, so that all is reported at once.
    pub fn read(
        job: &Job,
        settings: &PairSettings,
        management: &ManagementApi,
        remote: Remote<'_>,
        live: LiveListing,
        inputs: &mut Inputs,
        findings: &mut Vec<Diagnostic>,
    ) -> Self {
        let file = &settings.file;
        let url_keys = &settings.base_urls.spec_keys;
        let options = ReadOptions {
            config: file.bytes.as_deref(),
            config_directory: job.pair.directory(),
            secrets: &job.secrets,
            url_keys,
            replay: &job.replay,
            keeps_files: job.keeps_files,
        };
        let mut files = SpecFiles::new(options, inputs, remote);
        let description = match &settings.spec {
            SpecLocation::Management => read_spec(job, settings, management.spec_file(), &mut files, findings),
            SpecLocation::External(SpecFile { address, directory }) => files
                .root(address, directory, settings.base_url())
                .and_then(|root| read_spec(job, settings, root, &mut files, findings)),
            SpecLocation::Mcp { reviewed } => {
                read_listings(job, settings, reviewed.as_ref(), live, &mut files, findings)
            }
        };
        let guides = guides::read(&file.config.guides, job.pair.directory(), &mut files, |finding| {
            findings.push(file.source.locate(finding, &["guides"]));
        });
        let files = files.finish();
        match description {
            Ok(mut description) => {
                let unreadable = masked_files(std::mem::take(&mut description.unreadable), url_keys);
                Self { description: Some(description), guides, unreadable, files }
            }
            Err(finding) => {
                let key = if file.config.spec.is_none() && file.config.mcp.is_some() { "mcp" } else { "spec" };
                findings.push(file.source.locate(finding, &[key]));
                mask_findings(findings, url_keys);
                Self { description: None, guides, unreadable: Vec::new(), files }
            }
        }
    }
}

/// Takes the keys of the spec's URL out of findings, which name its files and its servers, and quote their errors.
pub fn mask_findings(findings: &mut [Diagnostic], url_keys: &UrlKeys) {
    for finding in findings {
        finding.message = url_keys.mask(&finding.message);
        if let Some(place) = &mut finding.place {
            place.file = url_keys.mask(&place.file);
        }
    }
}

/// Gives unreadable files the names that they have in a snapshot, which hold no key.
fn masked_files(files: Vec<(Url, String)>, url_keys: &UrlKeys) -> Vec<(Url, String)> {
    let mut masked = Vec::with_capacity(files.len());
    for (address, reason) in files {
        let address = Url::parse(&url_keys.mask(address.as_str())).unwrap_or(address);
        masked.push((address, url_keys.mask(&reason)));
    }
    masked
}

fn read_spec(
    job: &Job,
    settings: &PairSettings,
    root: spec::File,
    files: &mut SpecFiles<'_>,
    findings: &mut Vec<Diagnostic>,
) -> Result<Description, Diagnostic> {
    let config = &settings.file.config;
    let additions = spec::Additions {
        overlays: read_all(&config.overlays, job.pair.directory(), files)?,
        operations: read_all(&config.graphql.operations, job.pair.directory(), files)?,
    };
    let root_address = root.address.clone();
    let options = spec::Options { max_bytes: job.limits.spec_bytes, server_variables: &config.server_variables };
    let mut description = spec::read(root, additions, files, &options, findings)?;
    // A schema does not name its server, but the endpoint that gave the schema is that server.
    if files.is_endpoint(&root_address) {
        description.server = Some(root_address.into());
    }
    Ok(description)
}

fn read_listings(
    job: &Job,
    settings: &PairSettings,
    reviewed: Option<&SpecFile>,
    live: LiveListing,
    files: &mut SpecFiles<'_>,
    findings: &mut Vec<Diagnostic>,
) -> Result<Description, Diagnostic> {
    let mut of_server = Vec::new();
    match live.finding {
        Some(error) if error.is_error() => return Err(error),
        warning => of_server.extend(warning),
    }
    let mut listings = spec::mcp::Listings::default();
    if let Some(SpecFile { address, directory }) = reviewed {
        listings.reviewed = Some(files.root(address, directory, None)?);
    }
    if let Some(copy) = &live.copy {
        listings.live = Some(files.live_listing(copy.clone()));
        listings.resources = &copy.fetched.resources;
        of_server.extend(copy.fetched.gaps.iter().map(|gap| Code::SpecFlaw.says(gap).remedy("correct the server")));
    }
    let description = spec::read_listings(listings, job.limits.spec_bytes, &mut of_server)?;
    findings.extend(of_server.into_iter().map(|finding| settings.file.source.locate(finding, &["mcp"])));
    Ok(description)
}

fn read_all(paths: &[PathBuf], directory: &Path, files: &mut SpecFiles<'_>) -> Result<Vec<spec::File>, Diagnostic> {
    paths.iter().map(|path| files.file(&directory.join(path))).collect()
}
