//! `toolgate init --mcp` writes a config for an MCP server, and the server's listing as its spec.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use serde_json::json;
use url::Url;

use super::arguments::Arguments;
use super::files;
use super::listing::{self, Listing};
use crate::cli::error::Error;
use crate::cli::output;
use crate::config::{self, Environment};
use crate::review::{self, ConfigDraft, DraftOptions, GivenValue, McpConnection};
use crate::source::Pair;
use crate::text::{self, count};
use crate::tool::Selection;

/// The name of a server of which nothing better is known.
const FALLBACK_NAME: &str = "server";
/// The words of a title or a host that do not tell one server from another.
const FILLERS: [&str; 10] =
    ["api", "fast", "fastmcp", "gateway", "mcp", "modelcontextprotocol", "reference", "server", "servers", "www"];
const MAX_NAME_WORDS: usize = 4;

/// The config that is being made, before it has any tools.
struct Target {
    name: String,
    file: PathBuf,
    connection: McpConnection,
    /// This also has the values that the draft has turned into references.
    environment: Environment,
}

pub fn create(arguments: &Arguments, url: Option<&str>, environment: &Environment) -> Result<(), Error> {
    check_flags(arguments, url, environment)?;
    let name_of_out = arguments.out.clone().map(|out| Pair::new(Some(out), None, None).name);
    let known_name = arguments.name.clone().or(name_of_out).or_else(|| url.and_then(name_of_host));
    let mut target = Target::new(arguments, url, known_name.as_deref().unwrap_or(FALLBACK_NAME), environment)?;
    if known_name.is_some() {
        target.check_files(arguments.force)?;
    }
    let listing = target.fetch_listing()?;
    if known_name.is_none() {
        let name = name_of_words(&listing.title).unwrap_or_else(|| FALLBACK_NAME.into());
        target = Target::new(arguments, url, &name, environment)?;
        target.check_files(arguments.force)?;
    }

    let draft = target.draft(arguments, &listing)?;
    // The config goes last, so that it never names a file that is not there yet.
    files::write_all(&[(&target.spec_file(), &listing.text), (&target.file, &draft.toml)])?;
    print_summary(arguments, &target, &draft)
}

/// No message quotes a flag's value, which may be a secret that was given by mistake.
fn check_flags(arguments: &Arguments, url: Option<&str>, environment: &Environment) -> Result<(), Error> {
    let refuse = |why: &str| Err(Error::Usage(why.into()));
    if url.is_some() != arguments.command.is_empty() {
        return refuse("--mcp takes either a URL, or a command after `--`");
    }
    if url.is_some() && !arguments.env.is_empty() {
        return refuse("--env is for a command; a server at a URL takes --token-env");
    }
    if let Some(variable) = &arguments.token_env {
        if url.is_none() {
            return refuse("--token-env is for a server at a URL; a command takes --env");
        }
        if environment.get(variable).is_none() {
            return refuse("--token-env takes the name of a variable that is set, and never the token");
        }
    }
    if arguments.env.iter().any(|given| !given.contains('=') && environment.get(given).is_none()) {
        return refuse("--env takes the name of a variable that is set, or NAME=VALUE");
    }
    Ok(())
}

impl Target {
    fn new(arguments: &Arguments, url: Option<&str>, name: &str, environment: &Environment) -> Result<Self, Error> {
        let file = arguments.out.clone().unwrap_or_else(|| format!("{name}.toml").into());
        let named_variables: HashSet<_> = arguments.env.iter().chain(&arguments.token_env).cloned().collect();
        let mut connection = McpConnection::new(name, named_variables);
        if let Some(url) = url {
            let not_a_url = |_| Error::Usage("--mcp takes an http or https URL; a command goes after `--`".into());
            connection.set_url(GivenValue::Text(url.into())).map_err(not_a_url)?;
        } else {
            connection.set_command(arguments.command.iter().cloned().map(GivenValue::Text).collect());
            if let Some(directory) = files::directory_for_command(&file, Path::new("."), &arguments.command)? {
                connection.set_directory(&directory);
            }
        }
        if let Some(token) = arguments.spec_token() {
            connection.set_token(&token);
        }
        for given in &arguments.env {
            match given.split_once('=') {
                Some((variable, value)) => connection.set_variable(variable, GivenValue::Text(value.into())),
                None => connection.set_variable(given, GivenValue::Variable(given.clone())),
            }
        }
        let mut environment = environment.clone();
        for variable in &connection.variables {
            if let Some(value) = &variable.value {
                environment.set(&variable.name, value);
            }
        }
        Ok(Self { name: name.into(), file, connection, environment })
    }

    fn spec_file(&self) -> PathBuf {
        self.file.with_file_name(listing::file_name_for(&self.file))
    }

    fn check_files(&self, may_replace: bool) -> Result<(), Error> {
        files::check_new_config(&self.file, may_replace)?;
        if !may_replace && files::exists(&self.spec_file()) {
            return Err(Error::Failed(format!("{} exists; --force replaces it", self.spec_file().display())));
        }
        Ok(())
    }

    fn config_without_tools(&self) -> Result<String, Error> {
        Ok(review::draft_unlisted_mcp(&self.connection, &self.name).map_err(Error::failed)?.toml)
    }

    fn fetch_listing(&self) -> Result<Listing, Error> {
        let config = self.config_without_tools()?;
        // A command runs in the config's directory, so that must be there. It is made again when the files are written.
        let directory = files::real_directory_of(&self.file)?;
        let missing: Vec<_> = directory.ancestors().take_while(|ancestor| !ancestor.exists()).collect();
        std::fs::create_dir_all(&directory)?;
        let listing = Listing::fetch(&self.file, &config, None, &self.environment);
        for made in missing {
            _ = std::fs::remove_dir(made);
        }
        listing
    }

    fn draft(&self, arguments: &Arguments, listing: &Listing) -> Result<ConfigDraft, Error> {
        let config = self.config_without_tools()?;
        let session =
            listing.load_as_reviewed(&self.file, &config, &self.spec_file(), &self.environment, Selection::All)?;
        let tables = session.tables()?;
        let table = tables.values().next().expect("a lone pair that loaded has a table");
        let options = DraftOptions {
            name: self.name.clone(),
            spec: listing::file_name_for(&self.file),
            enable_read_only: arguments.enable_read_only,
            enable: arguments.enable.clone(),
            ..DraftOptions::default()
        };
        let mut draft = review::draft_mcp(&self.connection, table, &options).map_err(Error::failed)?;
        if table.tools.is_empty() {
            draft.warnings.push("the server lists no tool; some list only what a credential may call".into());
        }
        Ok(draft)
    }
}

/// Returns `linear` for a server at `mcp.linear.app`.
fn name_of_host(url: &str) -> Option<String> {
    let url = Url::parse(url).ok()?;
    let (without_top_level, _) = url.domain()?.rsplit_once('.')?;
    without_top_level.split('.').find_map(name_of_words)
}

/// Returns `time` for a title such as `mcp-server-time`.
fn name_of_words(title: &str) -> Option<String> {
    let mut words = text::words(&title.to_lowercase());
    words.retain(|word| !FILLERS.contains(&word.as_str()));
    words.truncate(MAX_NAME_WORDS);
    let name = words.join("-");
    config::check_api_name(&name).ok()?;
    Some(name)
}

/// Returns the lines that tell which variables a draft needs.
pub fn advice_on_variables(connection: &McpConnection) -> Vec<String> {
    let mut lines = Vec::new();
    for variable in &connection.variables {
        let line = match &variable.meaning {
            Some(meaning) => format!("Set {} to {meaning}.", variable.name),
            None => format!("Set {}.", variable.name),
        };
        lines.push(review::one_line(&line));
    }
    lines
}

fn print_summary(arguments: &Arguments, target: &Target, draft: &ConfigDraft) -> Result<(), Error> {
    let ConfigDraft { operations, enabled, variables, warnings, .. } = draft;
    let out = target.file.display().to_string();
    let spec = target.spec_file().display().to_string();
    if arguments.json {
        return Ok(output::json(&json!({
            "out": out, "spec": spec, "operations": operations, "enabled": enabled, "variables": variables,
            "warnings": warnings,
        }))?);
    }
    for warning in warnings {
        output::remark(&format!("warning: {warning}"));
    }
    let mut lines = vec![
        format!("Wrote {out}: {}, {} enabled.", count(*operations, "tool"), enabled.len()),
        format!("Wrote {spec}, the server's listing, for you to review."),
    ];
    lines.extend(advice_on_variables(&target.connection));
    lines.push(format!("Then run: toolgate validate --config {out}"));
    Ok(output::data(lines.join("\n").as_bytes())?)
}
