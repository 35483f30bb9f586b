//! `toolgate serve`.

use std::path::PathBuf;
use std::sync::Arc;

use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use tokio::runtime::Builder;

use super::error::Error;
use super::sources::{self, Sources};
use crate::call::Services;
use crate::catalog::{Catalog, CatalogHandle, Overrides};
use crate::compile::Compiler;
use crate::config::{Environment, TransportName};
use crate::diagnostic::Code;
use crate::manage::{Management, Running};
use crate::reload::Reloader;
use crate::server::{self, Signals, Sockets, Transport};
use crate::source::Layout;
use crate::store::Store;
use crate::telemetry::{log, meters};

/// Serve APIs as MCP tools, and reload them when their files change
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  toolgate serve --dir config\n  toolgate serve --config orders.toml\n  toolgate serve --spec https://api.example.com/openapi.json"
)]
pub struct Arguments {
    #[command(flatten)]
    sources: Sources,
    /// [default: http for --dir, else stdio]
    #[arg(long)]
    transport: Option<TransportName>,
    /// The address to listen on, in place of that in `listen`
    #[arg(long)]
    host: Option<String>,
    /// The port to listen on, in place of that in `listen`; 0 picks a free one
    #[arg(long)]
    port: Option<u16>,
    /// Refuse to start unless gateway.toml configures issuers or keys
    #[arg(long)]
    require_access: bool,
    /// Where counters, revocations and revisions are kept [env: TOOLGATE_STATE_DIR]
    #[arg(long, value_name = "DIR")]
    state_dir: Option<PathBuf>,
}

pub fn run(arguments: Arguments) -> Result<(), Error> {
    let Arguments { sources, transport, host, port, require_access, state_dir } = arguments;
    let sockets = Sockets::inherit()?;
    let environment = sources.environment()?;
    let layout = sources.layout(&environment)?;
    let is_stdio = transport.map_or(layout.single_api().is_some() && host.is_none() && port.is_none(), |given| {
        given == TransportName::Stdio
    });
    // The rules about where an open gateway may listen hold for a socket that was handed over too.
    let inherited = sockets.mcp.as_ref().map(std::net::TcpListener::local_addr).transpose()?;
    let (host, port) = inherited.map_or((host, port), |address| (Some(address.ip().to_string()), Some(address.port())));
    let transport =
        if is_stdio { Transport::Stdio(layout.single_api().map(Into::into)) } else { Transport::Http(sockets) };
    log::start(environment.get("TOOLGATE_LOG").as_deref()).map_err(Error::Failed)?;
    if !is_stdio {
        meters::start();
    }
    // Each call in flight takes two descriptors, and the usual soft limit is 1,024.
    _ = setrlimit(
        Resource::Nofile,
        Rlimit { current: getrlimit(Resource::Nofile).maximum, ..getrlimit(Resource::Nofile) },
    );

    // With one core, a runtime that cannot share work out is the cheaper one.
    let has_one_core = is_stdio || std::thread::available_parallelism().is_ok_and(|cores| cores.get() == 1);
    let runtime =
        if has_one_core { Builder::new_current_thread() } else { Builder::new_multi_thread() }.enable_all().build()?;
    let outcome = open_store(state_dir, is_stdio, &environment, &layout).and_then(|store| {
        let catalog_handle = Arc::new(CatalogHandle::default());
        let compiler = sources::compiler(
            environment,
            Overrides { host, port, is_stdio, require_access },
            &catalog_handle,
            &runtime,
        );
        let outcome =
            runtime.block_on(serve(layout, compiler, catalog_handle, Services::new(store.clone()), transport));
        store.save();
        outcome
    });
    // A load that is still running has nothing to finish.
    runtime.shutdown_background();
    log::flush();
    outcome
}

fn open_store(
    given: Option<PathBuf>,
    is_stdio: bool,
    environment: &Environment,
    layout: &Layout,
) -> Result<Arc<Store>, Error> {
    match sources::state_directory(given, environment, layout.directory()).filter(|_| !is_stdio) {
        Some(directory) => Store::open(&directory).map_err(Error::Failed),
        None => Ok(Store::in_memory()),
    }
}

async fn serve(
    layout: Layout,
    mut compiler: Compiler,
    catalog_handle: Arc<CatalogHandle>,
    services: Arc<Services>,
    transport: Transport,
) -> Result<(), Error> {
    let mut signals = Signals::new()?;
    let management = Management::new(&catalog_handle);
    compiler.in_process.1 = management.service();
    let starting = tokio::task::spawn_blocking({
        let (layout, catalog_handle) = (layout.clone(), catalog_handle.clone());
        // On stdio nothing outlives the process.
        let store = matches!(transport, Transport::Http(_)).then(|| services.store.clone());
        move || Reloader::start(layout, compiler, catalog_handle, store)
    });
    let reloader = tokio::select! {
        started = starting => started.map_err(std::io::Error::other)?.map_err(Error::Findings)?,
        () = signals.until_stop(|| ()) => return Ok(()),
    };
    if is_hopeless(&layout, &catalog_handle.current()) {
        return Err(Error::Findings(
            catalog_handle.current().entries.values().flat_map(|entry| entry.findings.to_vec()).collect(),
        ));
    }
    let trigger = reloader.trigger();
    let compiler = Arc::downgrade(reloader.compiler());
    management.start(Running { services: services.clone(), compiler, layout, reload: trigger.clone() });
    std::thread::Builder::new().name("reload".into()).spawn(move || reloader.run())?;
    Ok(server::serve(catalog_handle, services, management.service(), transport, trigger, signals).await?)
}

/// A lone pair that is wrong leaves nothing to serve. One whose config names a spec URL may only be early.
fn is_hopeless(layout: &Layout, catalog: &Catalog) -> bool {
    let Layout::Single(pair) = layout else { return false };
    let unserved = catalog.entries.values().filter(|entry| entry.api.is_none());
    let mut errors = unserved.flat_map(|entry| &*entry.findings).filter(|finding| finding.is_error());
    errors.any(|error| error.code != Code::SpecUnreachable || pair.config.is_none())
}
