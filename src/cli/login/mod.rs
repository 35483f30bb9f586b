//! `toolgate login`.

mod browser;

use std::io::IsTerminal;
use std::path::Path;
use std::sync::Arc;

use bytes::Bytes;

use super::doctor::piped_token;
use super::error::Error;
use super::sources::{self, Sources};
use super::variables;
use crate::config::{Auth, Files, Resolver};
use crate::diagnostic::{Code, has_errors};
use crate::net::{Clients, Trust};
use crate::source::Layout;
use crate::upstream::login::{Login, Saved};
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

pub fn run(arguments: &Arguments) -> Result<(), Error> {
    let login = resolve(&arguments.sources)?;
    if arguments.logout {
        let outcome = if login.forget().map_err(Error::Failed)? { "is deleted" } else { "was not there" };
        eprintln!("The login for {} {outcome}.", login.origin());
        return Ok(());
    }
    let saved = match login.provider.as_ref().filter(|_| !arguments.with_token) {
        Some(provider) => {
            let signing_in = browser::sign_in(provider, !arguments.no_browser);
            sources::background_runtime()?.block_on(signing_in).map_err(Error::Failed)?
        }
        None => Saved::pasted(&token_from_stdin()?).map_err(Error::Failed)?,
    };
    let file = login.save(&saved).map_err(Error::Failed)?;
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
    let (source, config, _) = variables::read_config(&pair)?;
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
    let mut read = |file: &Option<std::path::PathBuf>, key| resolver.file(file.as_ref()?, &["tls", key]);
    let (ca, certificate_and_key) =
        (read(&config.tls.ca, "ca"), read(&config.tls.cert, "cert").zip(read(&config.tls.key, "key")));
    let client = Clients::default().get(Trust { ca, certificate_and_key }, false).map_err(Error::Failed)?;
    let context = AuthContext {
        api: &pair.name,
        base_url: base_url.as_deref(),
        client: &client,
        caches: &TokenCaches::default(),
    };
    let login = Login::resolve(auth, &context, &mut resolver);
    if let Some(url) = &base_url {
        resolver.check(crate::tool::Base::parse(url), &["base_url"]);
    }
    login.filter(|_| !has_errors(&findings)).ok_or(Error::Findings(findings))
}

fn token_from_stdin() -> Result<String, Error> {
    let token = if std::io::stdin().is_terminal() {
        eprint!("Paste the token, and press Enter: ");
        Some(unechoed_line()?)
    } else {
        piped_token()?
    };
    token.ok_or_else(|| Error::Failed("stdin holds no token".into()))
}

fn unechoed_line() -> std::io::Result<String> {
    use rustix::termios::{LocalModes, OptionalActions, tcgetattr, tcsetattr};
    let (stdin, mut line) = (std::io::stdin(), String::new());
    let usual = tcgetattr(&stdin)?;
    let mut silent = usual.clone();
    silent.local_modes = (usual.local_modes - LocalModes::ECHO) | LocalModes::ECHONL;
    tcsetattr(&stdin, OptionalActions::Now, &silent)?;
    let read = stdin.read_line(&mut line);
    tcsetattr(&stdin, OptionalActions::Now, &usual)?;
    read.map(|_| line)
}
