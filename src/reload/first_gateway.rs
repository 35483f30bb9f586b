//! The first reading of gateway.toml, which comes before the store is opened and before any pair is loaded.

use super::notice::log_finding;
use super::timing::SLOW_LOAD;
use crate::catalog::Gateway;
use crate::compile::{Compiler, LoadedGateway};
use crate::diagnostic::Diagnostic;
use crate::source::{Inputs, Layout, Writers};

/// The settings that a gateway starts with.
pub struct FirstGateway {
    pub gateway: Gateway,
    pub(super) findings: Vec<Diagnostic>,
    pub(super) inputs: Inputs,
}

impl FirstGateway {
    /// Loads gateway.toml, and logs its warnings. The error is what keeps the gateway from starting.
    pub fn load(compiler: &Compiler, layout: &Layout) -> Result<Self, Vec<Diagnostic>> {
        let LoadedGateway { gateway, findings, inputs } = load_when_closed(compiler, layout);
        let Some(gateway) = gateway else { return Err(findings) };
        for finding in &findings {
            log_finding("", finding);
        }
        Ok(Self { gateway, findings, inputs })
    }
}

/// Loads gateway.toml once no writer has it or a file that it names open.
fn load_when_closed(compiler: &Compiler, layout: &Layout) -> LoadedGateway {
    let mut writers = Writers::default();
    loop {
        let mut loaded = compiler.load_gateway(layout.gateway_file().as_deref());
        if writers.open_file_among(&loaded.inputs).is_none() && !loaded.inputs.have_changed_by_stamp() {
            return loaded;
        }
        std::thread::sleep(SLOW_LOAD);
    }
}
