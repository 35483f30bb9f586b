//! `toolgate login`: saves or deletes the local user's own credential for one API.

mod browser;

use std::io::IsTerminal;
use std::path::Path;
use std::sync::Arc;

use bytes::Bytes;
use secrecy::SecretString;

use super::config_files::{PairConfig, read_pair_config};
use super::doctor::piped_token;
use super::error::Error;
use super::session::background_runtime;
use super::sources::Sources;
use crate::config::{Auth, Files, Resolver};
use crate::diagnostic::{Code, has_errors};
use crate::net::Clients;
use crate::source::Layout;
use crate::upstream::login::{Login, SavedLogin};
use crate::upstream::{AuthContext, TokenCaches};

/// Save your own credential for an API whose `auth.type` is "login"
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  toolgate login --config orders.toml\n  toolgate login --config orders.toml --with-token < token.txt"
)]
pub struct Arguments {
    #[command(flatten)]
    sources: Sources,
    /// Read a token from stdin, and open no browser. The default if the config has no `authorize_url`
    #[arg(long, visible_alias = "stdin", alias = "token-stdin")]
    with_token: bool,
    /// Print the address to sign in at, and open no browser
    #[arg(long, conflicts_with = "with_token")]
    no_browser: bool,
    /// Delete the saved credential
    #[arg(long, conflicts_with_all = ["with_token", "no_browser"])]
    logout: bool,
}

struct Disk;

impl Files for Disk {
    fn read(&mut self, path: &Path) -> std::io::Result<Bytes> {
        std::fs::read(path).map(Into::into)
    }
}

/// Logs in with a browser or a pasted token, or logs out.
pub fn run(arguments: &Arguments) -> Result<(), Error> {
    let login = resolve(&arguments.sources)?;
    if arguments.logout {
        let was_there = login.delete().map_err(failed)?;
        let outcome = if was_there { "is deleted" } else { "was not there" };
        eprintln!("The login for {} {outcome}.", login.origin());
        return Ok(());
    }
    let saved = match &login.provider {
        Some(provider) if !arguments.with_token => {
            let signing_in = browser::sign_in(provider, !arguments.no_browser);
            background_runtime()?.block_on(signing_in).map_err(failed)?
        }
        _ => SavedLogin::pasted(&token_from_stdin()?).map_err(failed)?,
    };
    let file = login.save(&saved).map_err(failed)?;
    eprintln!("Logged in to {}. The credential is in {}.", login.origin(), file.display());
    if login.is_overridden() {
        eprintln!("warning: the variable of `auth.token` is set, and is used in its place");
    }
    Ok(())
}

/// The spec is not read, because it may be behind the login.
fn resolve(sources: &Sources) -> Result<Arc<Login>, Error> {
    let environment = sources.environment()?;
    let Layout::Single(pair) = sources.layout(&environment)? else {
        return Err(Error::Usage("a login is for one API; give its --config".into()));
    };
    let PairConfig { source, config, .. } = read_pair_config(&pair)?;
    let (mut findings, directory) = (Vec::new(), pair.directory());
    let Some(Auth::Login(auth)) = &config.auth else {
        let finding = Code::BadValue.says("this API takes no login").remedy("set `type = \"login\"` under `[auth]`");
        return Err(Error::Findings(vec![source.locate(finding, &["auth"])]));
    };
    let mut resolver =
        Resolver { source: &source, directory, environment: &environment, files: &mut Disk, findings: &mut findings };
    let base_url = match (&pair.base_url, &config.base_url) {
        (Some(given), _) => Some(given.clone()),
        (None, Some(setting)) => resolver.value_or(Code::BaseUrl, setting, &["base_url"]),
        (None, None) => {
            resolver.report(Code::BaseUrl.says("a login is saved for a `base_url`, and there is none"), &["auth"]);
            None
        }
    };
    let Some(client) = Clients::default().for_api(&config, base_url.as_deref(), &mut resolver) else {
        return Err(Error::Findings(findings));
    };
    let context = AuthContext {
        api: &pair.name,
        base_url: base_url.as_deref(),
        client: &client,
        caches: &TokenCaches::default(),
    };
    let login = Login::resolve(auth, &context, &mut resolver);
    if let Some(url) = &base_url {
        resolver.check(crate::config::BaseUrl::parse(url), &["base_url"]);
    }
    login.filter(|_| !has_errors(&findings)).ok_or(Error::Findings(findings))
}

fn failed(error: impl std::error::Error) -> Error {
    Error::Failed(error.to_string())
}

fn token_from_stdin() -> Result<SecretString, Error> {
    if std::io::stdin().is_terminal() {
        eprint!("Paste the token, and press Enter: ");
        return Ok(read_line_without_echo()?);
    }
    piped_token()?.ok_or_else(|| Error::Failed("stdin holds no token".into()))
}

fn read_line_without_echo() -> std::io::Result<SecretString> {
    use rustix::termios::{LocalModes, OptionalActions, tcgetattr, tcsetattr};
    let stdin = std::io::stdin();
    let original = tcgetattr(&stdin)?;
    let mut silent = original.clone();
    silent.local_modes = (original.local_modes - LocalModes::ECHO) | LocalModes::ECHONL;
    tcsetattr(&stdin, OptionalActions::Now, &silent)?;
    let mut line = String::new();
    let outcome = stdin.read_line(&mut line);
    tcsetattr(&stdin, OptionalActions::Now, &original)?;
    outcome?;
    Ok(line.into())
}
