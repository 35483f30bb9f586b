//! A kill at any moment loses nothing that was acknowledged. The seeds are fixed.

use std::time::Duration;

use super::*;

const ROUNDS: u64 = 10;

/// Repeats `step` until the gateway no longer answers, which a kill at a random moment sees to.
fn kill_during(gateway: &Gateway, seed: u64, within: Duration, mut step: impl FnMut() -> Option<()>) {
    let delay = within.mul_f64(fastrand::Rng::with_seed(seed).f64());
    std::thread::scope(|scope| {
        scope.spawn(|| {
            std::thread::sleep(delay);
            gateway.signal(Signal::KILL);
        });
        while step().is_some() {}
    });
    gateway.wait_for_exit();
}

/// `None` once the gateway is gone.
fn post(client: &Client, message: &Value) -> Option<Value> {
    RUNTIME.block_on(client.begin(message)).unwrap().ok().map(|response| ok(&response))
}

#[test]
fn a_revision_that_was_served_is_never_lost() {
    let site = Site::new();
    site.pair("notes", &spec_of(&["v0"]), &Upstream::start(), "");
    let version = |listing: Value| listing["result"]["tools"][0]["name"].as_str().unwrap()[1..].parse::<u32>().unwrap();
    let (mut gateway, mut written, mut served) = (site.serve(), 0, 0);
    for seed in 0..ROUNDS {
        let (client, mut is_due) = (gateway.client("/mcp/notes"), true);
        kill_during(&gateway, seed, Duration::from_millis(300), || {
            if is_due {
                written += 1;
                site.replace("notes.yaml", spec_of(&[&format!("v{written}")]));
            }
            served = version(post(&client, &client.message("tools/list", json!({})))?);
            is_due = served == written;
            Some(())
        });
        gateway = site.replace("notes.yaml", "broken: [").serve();
        let recalled = version(gateway.client("/mcp/notes").request("tools/list", json!({})));
        assert!((served..=written).contains(&recalled), "seed {seed}: v{served} was served, and v{recalled} came back");
    }
}

#[test]
fn a_revocation_that_was_acknowledged_is_never_lost() {
    let site = Site::new();
    let (admin, mut config) = api_key(&site, "admin", &format!("roles = ['admin']\n{ALL_SCOPES}"));
    config.extend((0..300).map(|n| format!("[[access.keys]]\nid = 'k{n:03}'\nsha256 = '{n:064}'\n")));
    site.write("gateway.toml", format!("{ADMIN_LISTEN}{config}"));
    let (mut gateway, mut acknowledged) = (site.serve(), 0);
    for seed in 0..ROUNDS {
        let last = acknowledged + 30;
        let mut revoke = || {
            let client = gateway.admin(&format!("/api/keys/k{acknowledged:03}/revoke")).bearer(&admin);
            post(&client, &json!({})).map(|_| acknowledged += 1).filter(|()| acknowledged < last)
        };
        revoke().unwrap();
        kill_during(&gateway, seed, Duration::from_millis(40), revoke);
        gateway = site.serve();
        let states = column(&ok(&gateway.admin("/api/keys").bearer(&admin).get())["keys"], "state");
        assert!(states.as_array().unwrap()[1..=acknowledged].iter().all(|state| state == "revoked"), "seed {seed}");
    }
}

#[test]
fn a_creation_leaves_a_whole_pair_or_none_and_a_whole_one_if_it_was_acknowledged() {
    let (site, upstream) = (Site::new(), Upstream::start());
    site.write(
        "gateway.toml",
        format!("{ADMIN_LISTEN}[management]\nedit_apis = true\napi_origins = ['{}']", upstream.url()),
    );
    let (mut gateway, mut tried, mut acknowledged) = (site.serve(), 0, Vec::new());
    for seed in 0..ROUNDS {
        kill_during(&gateway, seed, Duration::from_millis(100), || {
            tried += 1;
            let name = format!("api{tried}");
            let body = json!({"name": name, "base_url": upstream.url(), "spec": NOTES, "tools": {"get_note": true}});
            post(&gateway.admin("/api/apis"), &body).map(|_| acknowledged.push(json!(name)))
        });
        gateway = site.serve();
        let apis = ok(&gateway.admin("/api/apis").get())["apis"].take();
        assert!(apis.as_array().unwrap().iter().all(|api| api["state"] == "ready"), "seed {seed}: {apis}");
        assert!(
            acknowledged.iter().all(|name| column(&apis, "name").as_array().unwrap().contains(name)),
            "seed {seed}"
        );
    }
}
