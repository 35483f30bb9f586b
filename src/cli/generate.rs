//! `toolgate generate`: one pair and this binary as an npm package.
//!
//! The package is made from the config's text and the spec's files, never from resolved values, so
//! it holds no secret and is the same whatever variables are set.

mod manifests;
mod pair;

use std::collections::BTreeMap;
use std::fs;
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde_json::json;

use super::error::Error;
use super::output;
use super::sources::{self, Sources};
use super::variables;
use crate::catalog::Overrides;
use crate::compile::Job;
use crate::config::TransportName;
use crate::diagnostic::{Code, Diagnostic};
use crate::source::Layout;
use crate::text;
use manifests::Package;

const BINARY: &str = "libexec/toolgate";

/// By their paths in the package.
type Files = BTreeMap<String, Vec<u8>>;

/// Build an npm package that serves one API's enabled tools
#[derive(clap::Args)]
#[command(after_help = "Example:\n  toolgate generate --config orders.toml --out orders-mcp")]
pub struct Arguments {
    #[command(flatten)]
    sources: Sources,
    /// The directory to build it in
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    /// The package's version
    #[arg(long, value_name = "VERSION", default_value = "0.1.0")]
    package_version: String,
    /// Write into a directory that is not empty
    #[arg(long)]
    force: bool,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub fn run(arguments: &Arguments) -> Result<(), Error> {
    let environment = arguments.sources.environment()?;
    let Layout::Single(pair) = arguments.sources.layout(&environment)? else {
        return Err(Error::Usage("a package is for one API; give its --config".into()));
    };
    let runtime = sources::background_runtime()?;
    let compiler =
        sources::compiler(environment, Overrides { is_stdio: true, ..Overrides::default() }, &Arc::default(), &runtime);
    let gateway_file = Layout::Single(pair.clone()).gateway_file();
    let limits = compiler.load_gateway(gateway_file.as_deref()).0.unwrap_or_default().limits;
    let loaded = compiler.load(Job { keeps_files: true, ..Job::new(pair.clone(), limits) });
    let errors = loaded.findings.iter().filter(|finding| finding.is_error());
    let table = match sources::table_of(&loaded) {
        None => return Err(Error::Findings(errors.cloned().collect())),
        Some(table) if errors.clone().all(is_for_the_installer) => table,
        Some(_) => return Err(Error::Findings(errors.filter(|error| !is_for_the_installer(error)).cloned().collect())),
    };
    if table.tools.is_empty() {
        return Err(Error::Failed("no operation is enabled; set `expose`, or enable tools by name".into()));
    }

    let (_, config, written) = variables::read_config(&pair)?;
    let source = pair::Original { pair: &pair, config: &config, table, files: &loaded.files, limits };
    let (settings, mut files) = source.pack(written)?;
    let usual_name = format!("{}-mcp", pair.name.to_ascii_lowercase());
    let name = config.package.name.clone().unwrap_or(usual_name);
    let package = Package {
        bin: config.package.bin.clone().unwrap_or_else(|| name.rsplit('/').next().unwrap_or_default().into()),
        name,
        version: &arguments.package_version,
        is_http: config.package.transport == Some(TransportName::Http),
        api: &pair.name,
        table,
        variables: variables::of(&pair.name, &settings),
    };
    package.check()?;
    package.add_to(&mut files);
    check_destination(arguments, pair.directory(), &files)?;
    write(&arguments.out, &files)
        .map_err(|error| Error::Failed(format!("cannot write to {}: {error}", arguments.out.display())))?;

    let (name, out, platform) = (&package.name, arguments.out.display(), manifests::platform());
    let summary = json!({
        "name": name, "bin": package.bin, "out": out.to_string(), "platform": platform, "tools": table.tools.len(),
        "variables": Vec::from_iter(package.variables.keys()),
    });
    let line = format!("Built {name} in {out}: {}, for {platform}", text::count(table.tools.len(), "tool"));
    Ok(output::summary(arguments.json, &summary, &line)?)
}

/// A variable or a secret's file that is missing here is set where the package runs.
fn is_for_the_installer(finding: &Diagnostic) -> bool {
    let is_unset = ["is not set", "cannot read"].iter().any(|cause| finding.message.contains(cause));
    is_unset && [Code::BaseUrl, Code::CredentialMissing, Code::Unresolved].contains(&finding.code)
}

fn check_destination(Arguments { out, force, .. }: &Arguments, sources: &Path, files: &Files) -> Result<(), Error> {
    let sources = fs::canonicalize(sources.join(".")).ok();
    if sources.is_some() && [out.clone(), out.join("config")].iter().any(|own| fs::canonicalize(own).ok() == sources) {
        return Err(Error::Failed(format!("{} holds the config itself; give another --out", out.display())));
    }
    // To build the same package again loses nothing.
    let is_there = files.iter().all(|(name, bytes)| fs::read(out.join(name)).is_ok_and(|old| old == *bytes));
    if !force && !is_there && fs::read_dir(out).is_ok_and(|mut entries| entries.next().is_some()) {
        return Err(Error::Failed(format!("{} is not empty; give --force to write into it", out.display())));
    }
    Ok(())
}

fn write(out: &Path, files: &Files) -> io::Result<()> {
    // An earlier build's guides would be served beside the new ones.
    let annex = out.join("config").join(pair::ANNEX);
    if out.join(BINARY).exists() && annex.exists() {
        fs::remove_dir_all(annex)?;
    }
    let place = |name: &str, fill: &dyn Fn(&Path) -> io::Result<()>| {
        let path = out.join(name);
        fs::create_dir_all(path.parent().unwrap_or(out))?;
        // A binary that is running cannot be written to, and can be replaced.
        _ = fs::remove_file(&path);
        fill(&path)?;
        let is_program = name == BINARY || name.starts_with("bin/");
        fs::set_permissions(&path, fs::Permissions::from_mode(if is_program { 0o755 } else { 0o644 }))
    };
    files.iter().try_for_each(|(name, bytes)| place(name, &|path| fs::write(path, bytes)))?;
    // Opened first, in case it is the very file that is replaced.
    let own = fs::File::open(std::env::current_exe()?)?;
    place(BINARY, &|path| io::copy(&mut &own, &mut fs::File::create(path)?).map(drop))?;
    Ok(())
}
