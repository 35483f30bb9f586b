//! The authorization code flow with PKCE, received on loopback (RFC 8252).

use std::collections::HashMap;
use std::convert::Infallible;
use std::net::Ipv4Addr;
use std::process::{Command, Stdio};
use std::time::Duration;

use http::{Request, Response, StatusCode};
use http_body_util::Full;
use hyper::body::Incoming;
use hyper_util::rt::TokioIo;
use oauth2::{CsrfToken, PkceCodeChallenge, RedirectUrl};
use tokio::net::TcpListener;
use tokio::sync::mpsc;

use crate::text;
use crate::upstream::login::{Provider, Saved};

const PATIENCE: Duration = Duration::from_mins(5);
const CALLBACK: &str = "/callback";

type Query = HashMap<String, String>;

pub async fn sign_in(provider: &Provider, opens_browser: bool) -> Result<Saved, String> {
    let unbound = |error| format!("cannot listen on `auth.redirect_port` for the answer: {error}");
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, provider.redirect_port)).await.map_err(unbound)?;
    let address = listener.local_addr().map_err(unbound)?;
    let redirect = RedirectUrl::new(format!("http://{address}{CALLBACK}")).map_err(|error| error.to_string())?;
    let (challenge, verifier) = PkceCodeChallenge::new_random_sha256();
    let (url, state) = provider.authorization(&redirect, challenge);
    eprintln!("Sign in at {url}");
    if opens_browser {
        open(url.as_str());
    }
    let answer = tokio::time::timeout(PATIENCE, receive(listener, state)).await;
    let mut answer = answer.map_err(|_| "nobody signed in within five minutes")?;
    match answer.remove("code") {
        Some(code) => provider.redeem(code, verifier, &redirect).await,
        None => {
            let said = ["error", "error_description"].into_iter().filter_map(|key| answer.remove(key));
            let said = said.collect::<Vec<_>>().join(": ").replace(char::is_control, " ");
            Err(format!("the sign-in was refused: {}", text::shorten(&said, 300)))
        }
    }
}

/// The address has been printed, so a browser that does not start costs nothing.
fn open(url: &str) {
    let usual = if cfg!(target_os = "macos") { "open" } else { "xdg-open" };
    let mut browser = Command::new(std::env::var_os("BROWSER").unwrap_or(usual.into()));
    _ = browser.arg(url).stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).spawn();
}

/// Any page can send a browser here, so only a request with our `state` counts.
async fn receive(listener: TcpListener, state: CsrfToken) -> Query {
    let (answers, mut answered) = mpsc::channel(1);
    loop {
        let stream = tokio::select! {
            Some(answer) = answered.recv() => return answer,
            Ok((stream, _)) = listener.accept() => stream,
        };
        let (answers, state) = (answers.clone(), state.secret().clone());
        tokio::spawn(async move {
            let answer = parking_lot::Mutex::new(None);
            let service = hyper::service::service_fn(|request| {
                let query = query_of(&request).filter(|query| query.get("state") == Some(&state));
                let page = page(query.as_ref());
                *answer.lock() = query;
                std::future::ready(Ok::<_, Infallible>(page))
            });
            let mut http = hyper::server::conn::http1::Builder::new();
            _ = http.keep_alive(false).serve_connection(TokioIo::new(stream), service).await;
            // Only now, so that the process does not end before the page is sent.
            answer.into_inner().map(|query| answers.try_send(query))
        });
    }
}

fn query_of(request: &Request<Incoming>) -> Option<Query> {
    let query = request.uri().query().filter(|_| request.uri().path() == CALLBACK)?;
    Some(url::form_urlencoded::parse(query.as_bytes()).into_owned().collect())
}

fn page(answer: Option<&Query>) -> Response<Full<&'static [u8]>> {
    let (status, text) = match answer {
        Some(answer) if answer.contains_key("code") => {
            (StatusCode::OK, "You can close this page, and return to the terminal.")
        }
        Some(_) => (StatusCode::OK, "The sign-in was refused. The terminal says why."),
        None => (StatusCode::BAD_REQUEST, "This is not the answer that toolgate is waiting for."),
    };
    let mut page = Response::new(Full::new(text.as_bytes()));
    *page.status_mut() = status;
    page.headers_mut().insert(http::header::CONTENT_TYPE, http::HeaderValue::from_static("text/plain"));
    page
}
