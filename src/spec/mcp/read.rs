//! Combines the listing that was reviewed with the one that the server gives now.

use std::collections::HashSet;

use serde_json::Value;

use super::listing::{self, ItemKind, Listing};
use super::server::McpServer;
use super::{review, tools};
use crate::diagnostic::Diagnostic;
use crate::spec::file::File;
use crate::spec::schema::Schemas;

/// What is known of a server.
#[derive(Default)]
pub struct Listings<'a> {
    pub reviewed: Option<File>,
    pub live: Option<File>,
    /// The JSON array of the resources that the server lists now.
    pub resources: &'a [u8],
}

/// With a reviewed listing, only what matches it is served. Flaws that leave the rest usable are added to `findings`.
pub fn read(
    listings: Listings<'_>,
    max_bytes: usize,
    findings: &mut Vec<Diagnostic>,
) -> Result<(McpServer, Schemas), Diagnostic> {
    let reviewed = listings.reviewed.map(|file| Listing::read(file, max_bytes)).transpose()?;
    let live = listings.live.map(|file| Listing::read(file, max_bytes)).transpose()?;
    let is_reviewed = reviewed.is_some();
    let (mut listing, withheld) = match (reviewed, live) {
        (Some(reviewed), Some(live)) => {
            let withheld = review::compare(&reviewed, &live);
            (Listing { features: reviewed.features.shared_with(live.features), ..reviewed }, withheld)
        }
        (Some(only), None) | (None, Some(only)) => (only, Vec::new()),
        (None, None) => (Listing::default(), Vec::new()),
    };
    findings.extend(review::finding(&withheld));
    findings.extend(listing.finding_of_skipped());

    let withheld_names: HashSet<_> = withheld.iter().map(|item| (item.kind, &*item.name)).collect();
    let is_withheld = |kind, name: &str| withheld_names.contains(&(kind, name));
    listing.prompts.retain(|prompt| !is_withheld(ItemKind::Prompt, &prompt.key));
    listing.templates.retain(|template| !is_withheld(ItemKind::Template, &template.key));
    if is_withheld(ItemKind::Instructions, "") {
        listing.instructions.clear();
    }
    let mut schemas = Schemas::default();
    let mut tools = tools::read(listing.tools, &mut schemas, max_bytes, findings);
    for tool in &mut tools {
        tool.is_withheld = is_withheld(ItemKind::Tool, &tool.name);
    }
    let resources: Vec<Value> = serde_json::from_slice(listings.resources).unwrap_or_default();

    let server = McpServer {
        title: listing.title,
        tools,
        prompts: listing.prompts,
        templates: listing.templates,
        resources: listing::entries(resources, "uri", &mut 0),
        instructions: listing.instructions,
        features: listing.features,
        is_reviewed,
        withheld,
    };
    Ok((server, schemas))
}
