//! `toolgate serve`.

use std::sync::Arc;

use tokio::runtime::Builder;

use super::Error;
use super::sources::{self, Sources};
use crate::catalog::{Catalog, Hub, Overrides};
use crate::diagnostic::Code;
use crate::reload::{Layout, Reloader, Workshop};
use crate::server::{self, Signals, Transport, telemetry};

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
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum TransportName {
    Stdio,
    Http,
}

pub fn run(arguments: Arguments) -> Result<(), Error> {
    let Arguments { sources, transport, host, port } = arguments;
    let environment = sources.environment()?;
    let layout = sources.layout(&environment)?;
    let is_stdio = transport.map_or(layout.single_api().is_some() && host.is_none() && port.is_none(), |given| {
        given == TransportName::Stdio
    });
    let transport = if is_stdio { Transport::Stdio(layout.single_api().map(Into::into)) } else { Transport::Http };
    telemetry::start_logging(environment.get("TOOLGATE_LOG").as_deref());

    // With one core, a runtime that cannot share work out is the cheaper one.
    let has_one_core = is_stdio || std::thread::available_parallelism().is_ok_and(|cores| cores.get() == 1);
    let runtime =
        if has_one_core { Builder::new_current_thread() } else { Builder::new_multi_thread() }.enable_all().build()?;
    let hub = Arc::new(Hub::default());
    let workshop = sources::workshop(environment, Overrides { host, port, is_stdio }, &hub, &runtime);
    let outcome = runtime.block_on(serve(layout, workshop, hub, transport));
    // A load that is still running has nothing to finish.
    runtime.shutdown_background();
    outcome
}

async fn serve(layout: Layout, workshop: Workshop, hub: Arc<Hub>, transport: Transport) -> Result<(), Error> {
    let mut signals = Signals::new()?;
    let starting = tokio::task::spawn_blocking({
        let (layout, hub) = (layout.clone(), hub.clone());
        move || Reloader::start(layout, workshop, hub)
    });
    let reloader = tokio::select! {
        started = starting => started.map_err(std::io::Error::other)?.map_err(Error::Findings)?,
        () = signals.until_stop(|| ()) => return Ok(()),
    };
    if is_hopeless(&layout, &hub.current()) {
        return Err(Error::Reported);
    }
    let trigger = reloader.trigger();
    std::thread::Builder::new().name("reload".into()).spawn(move || reloader.run())?;
    Ok(server::serve(hub, transport, trigger, signals).await?)
}

/// A lone pair that is wrong leaves nothing to serve. One whose config names a spec URL may only be early.
fn is_hopeless(layout: &Layout, catalog: &Catalog) -> bool {
    let Layout::Single(pair) = layout else { return false };
    let mut errors = catalog.entries.values().flat_map(|entry| &*entry.findings).filter(|finding| finding.is_error());
    errors.any(|error| error.code != Code::SpecUnreachable || pair.config.is_none())
}
