use super::run;
use crate::access::{Issuer, api_key};
use crate::rig::*;

struct Chain {
    site: Site,
    issuer: Issuer,
    upstream: Upstream,
}

impl Chain {
    fn new() -> Self {
        let (site, upstream) = (Site::new(), Upstream::start());
        let issuer = Issuer::start(&site);
        let auth = format!(
            "[auth]\ntype = 'token_exchange'\ntoken_url = '{}/token'\nclient_id = 'toolgate'\nclient_secret.env = 'CLIENT_SECRET'",
            issuer.url()
        );
        site.write("gateway.toml", issuer.block()).api("notes", &upstream, &auth);
        Self { site, issuer, upstream }
    }

    /// Expects one fault, at this step.
    #[track_caller]
    fn fails(&self, input: &str, step: &str, said: &[&str]) {
        let report = self.site.run_with_input(&["doctor", "--dir", ".", "--json"], input).exited(1).json();
        let faults: Vec<_> =
            report["checks"].as_array().unwrap().iter().filter(|check| check["status"] == "failed").collect();
        assert_eq!(Vec::from_iter(faults.iter().map(|fault| &fault["step"])), [step], "{report:#}");
        assert_contains(faults[0], said);
    }
}

#[test]
fn a_sound_chain_passes_each_step_and_the_upstream_sees_no_credential() {
    let Chain { site, issuer, upstream } = Chain::new();
    let token = issuer.token(json!({"scope": "notes:read"}));
    let shown = site.run_with_input(&["doctor", "--dir", "."], &format!("Bearer {token}\n")).exited(0).stdout;
    let steps = ["discovery", "keys", "token", "audience", "exchange", "upstream"].map(|step| format!("ok    {step}"));
    assert_contains(&shown, &steps.each_ref().map(String::as_str));
    assert_contains(&shown, &["2 of 3 tools", "notes:write", "0 faults"]);
    assert_eq!(issuer.requests("/token")[0].form()["subject_token"], token);
    assert_eq!(upstream.only_request().header("authorization"), None);
}

#[test]
fn with_no_token_the_exchange_is_skipped() {
    let chain = Chain::new();
    assert_contains(run(&chain.site, "doctor --dir .").exited(0).stdout, &["skip  token", "skip  exchange"]);
    assert!(chain.issuer.requests("/token").is_empty());
}

#[test]
fn a_token_that_would_be_refused_is_explained() {
    let chain = Chain::new();
    let token = |changes| chain.issuer.token(changes);
    chain.fails(&token(json!({"aud": "other"})), "audience", &["other", "toolgate", "access.issuers.audiences"]);
    chain.fails(
        &token(json!({"iss": "https://elsewhere.test"})),
        "token",
        &["elsewhere.test", "access.issuers.issuer"],
    );
    chain.fails(&token(json!({"exp": 1})), "token", &["expired"]);
    chain.fails(&chain.issuer.opaque_token(json!({})), "token", &["introspection"]);
    chain.fails("ak_unknown", "token", &["access.keys"]);
}

#[test]
fn a_fault_at_the_issuer_names_its_setting() {
    let chain = Chain::new();
    let answer = |path, reply| chain.issuer.state().replies = [(path, reply)].into();
    for (error, setting) in [("invalid_client", "auth.client_secret"), ("invalid_target", "auth.audience")] {
        answer("/token", Reply::json(json!({"error": error})).with_status(400));
        chain.fails(&chain.issuer.token(json!({})), "exchange", &[error, setting, "notes.toml"]);
    }
    answer("/keys", Reply::json(json!({"keys": []})));
    chain.fails("", "keys", &["no RSA"]);
    answer("/.well-known/openid-configuration", Reply::json(json!({"issuer": "https://other.test"})));
    chain.fails("", "discovery", &["other.test", "access.issuers.issuer"]);

    let introspection = "introspection = { client_id = 'toolgate', client_secret.env = 'CLIENT_SECRET' }";
    chain.site.write("gateway.toml", chain.issuer.block() + introspection);
    answer("/introspect", Reply::status(401));
    chain.fails("", "introspection", &["401", "client_secret"]);
}

#[test]
fn a_key_on_an_exchange_api_points_to_auth_keys() {
    let chain = Chain::new();
    let (key, block) = api_key(&chain.site, "ci", "scopes = ['notes:read']");
    chain.site.write("gateway.toml", block);
    chain.fails(&key, "tools", &["auth.keys"]);
}

#[test]
fn an_upstream_that_is_down_and_a_missing_variable_are_faults() {
    let (chain, down) = (Chain::new(), Upstream::down());
    chain.site.api("notes", &down, "");
    chain.fails("", "upstream", &["base_url", "cannot be reached"]);
    chain.site.api("notes", &chain.upstream, "auth = { type = 'bearer', token.env = 'UNSET' }");
    chain.fails("", "config", &["AUT-001", "auth.token", "notes.toml:4"]);
}

#[test]
fn an_upstream_whose_certificate_is_not_trusted_points_to_tls_ca() {
    let chain = Chain::new();
    let untrusted = Upstream::with_tls(AUTHORITY.server_config(None));
    chain.site.api("notes", &untrusted, "");
    chain.fails("", "upstream", &["`tls.ca` in notes.toml", "certificate"]);
}
