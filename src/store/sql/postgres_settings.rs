//! How to reach PostgreSQL, read from a URL as its other clients take one.

use std::net::IpAddr;

use tokio_postgres::Config;
use tokio_postgres::config::{Host, SslMode};

use crate::net::tls::{self, TlsError};

/// The address, the account and the TLS settings. It may hold a password, so it has no `Debug`.
#[derive(Clone)]
pub struct PostgresSettings {
    pub(super) config: Config,
    pub(super) tls: rustls::ClientConfig,
}

/// What is wrong with a URL. No message quotes its password.
#[derive(Debug, thiserror::Error)]
pub enum PostgresUrlError {
    #[error(
        "expected a URL such as \"postgres://toolgate:password@host:5432/toolgate\", with signs in the password escaped"
    )]
    Malformed,
    #[error("`sslmode` must be disable, allow, prefer, require, verify-ca or verify-full")]
    UnknownSslMode,
    #[error("the parameter `sslrootcert` is not supported; name that file in `store.ca`")]
    RootCertificate,
    #[error("the parameter `{0}` is not supported, or has a wrong value")]
    Parameter(String),
    #[error(transparent)]
    Tls(#[from] TlsError),
}

impl PostgresSettings {
    /// Reads a URL. `ca` holds the authorities to trust in place of the system's.
    ///
    /// Every mode that has TLS checks the server's certificate and name. Unless the URL turns TLS off or demands it, it is
    /// used wherever the connection leaves this machine.
    pub fn parse(url: &str, ca: Option<&[u8]>) -> Result<Self, PostgresUrlError> {
        let (address, query) = url.split_once('?').unwrap_or((url, ""));
        // With a second `@`, a part of the password would be taken for the host, and be looked up.
        let is_url = address.starts_with("postgres://") || address.starts_with("postgresql://");
        if !is_url || address.matches('@').count() > 1 || (!address.contains('@') && query.contains('@')) {
            return Err(PostgresUrlError::Malformed);
        }
        let (ssl_mode, parameters) = read_query(query)?;
        let mut config: Config = format!("{address}?{parameters}").parse().map_err(|_| PostgresUrlError::Malformed)?;
        if config.get_hosts().is_empty() {
            return Err(PostgresUrlError::Malformed);
        }
        let is_local =
            config.get_hosts().iter().all(is_local) && config.get_hostaddrs().iter().all(IpAddr::is_loopback);
        let usual_mode = if is_local { SslMode::Disable } else { SslMode::Require };
        config.ssl_mode(ssl_mode.unwrap_or(usual_mode));
        if config.get_application_name().is_none() {
            config.application_name("toolgate");
        }
        let mut tls = tls::client_config_trusting(ca)?;
        tls.alpn_protocols = vec![b"postgresql".into()];
        Ok(Self { config, tls })
    }

    pub fn has_password(&self) -> bool {
        self.config.get_password().is_some()
    }
}

/// Returns what `sslmode` decides, if anything, and the other parameters.
fn read_query(query: &str) -> Result<(Option<SslMode>, String), PostgresUrlError> {
    let mut ssl_mode = None;
    let mut others = Vec::new();
    for parameter in query.split('&').filter(|parameter| !parameter.is_empty()) {
        match parameter.split_once('=').ok_or(PostgresUrlError::Malformed)? {
            ("sslmode", "disable") => ssl_mode = Some(SslMode::Disable),
            ("sslmode", "allow" | "prefer") => {}
            ("sslmode", "require" | "verify-ca" | "verify-full") | ("sslrootcert", "system") => {
                ssl_mode = Some(SslMode::Require)
            }
            ("sslmode", _) => return Err(PostgresUrlError::UnknownSslMode),
            ("sslrootcert", _) => return Err(PostgresUrlError::RootCertificate),
            (name, _) if format!("postgres:///?{parameter}").parse::<Config>().is_err() => {
                return Err(PostgresUrlError::Parameter(name.into()));
            }
            _ => others.push(parameter),
        }
    }
    Ok((ssl_mode, others.join("&")))
}

fn is_local(host: &Host) -> bool {
    match host {
        Host::Tcp(name) => name == "localhost" || name.parse::<IpAddr>().is_ok_and(|address| address.is_loopback()),
        Host::Unix(_) => true,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn mode_of(url: &str) -> SslMode {
        PostgresSettings::parse(url, None).map_err(|error| error.to_string()).unwrap().config.get_ssl_mode()
    }

    #[test]
    fn only_a_url_that_says_so_leaves_the_machine_without_tls() {
        for url in [
            "postgres://u@db.example/d",
            "postgresql://u:p@10.0.0.1:5432/d?sslmode=prefer",
            "postgres://u@localhost,db.example/d",
            "postgres://u@localhost/d?hostaddr=10.0.0.1",
            "postgres://u@localhost/d?host=db.example",
            "postgres://u@localhost/d?application_name=a&sslmode=verify-full",
        ] {
            assert_eq!(mode_of(url), SslMode::Require, "{url}");
        }
        for url in [
            "postgres://u@db.example/d?sslmode=disable",
            "postgres://u@[::1]:5432/d",
            "postgres://localhost",
            "postgres:///d?host=/run/postgresql",
        ] {
            assert_eq!(mode_of(url), SslMode::Disable, "{url}");
        }
    }

    #[test]
    fn a_password_with_signs_that_are_not_escaped_is_refused_and_not_quoted() {
        for url in ["postgres://u:a@hunter2@db/d", "postgres://u:a?hunter2=b@db/d", "host=db password=hunter2"] {
            let error = PostgresSettings::parse(url, None).err().unwrap().to_string();
            assert!(!error.contains("hunter2"), "{error}");
        }
    }
}
