use rcgen::{BasicConstraints, CertificateParams, DnType, IsCa, KeyPair};

use super::*;

/// Makes what `openssl req -x509` does: a certificate that signs itself, and is marked as an authority's.
fn self_signed(common_name: &str, alternative_names: &[&str], last_year: i32) -> Identity {
    let mut params = CertificateParams::new(Vec::from_iter(alternative_names.iter().map(ToString::to_string))).unwrap();
    params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    params.distinguished_name.push(DnType::CommonName, common_name);
    params.not_after = rcgen::date_time_ymd(last_year, 1, 1);
    let key = KeyPair::generate().unwrap();
    Identity { certificate: params.self_signed(&key).unwrap().pem(), key: key.serialize_pem() }
}

fn call(server: &Identity, trusted: &str) -> ToolResult {
    let upstream = Upstream::with_tls(server.server_config());
    let (_gateway, client) = serve(Site::new().write("ca.pem", trusted), &upstream.url(), NOTES, "tls.ca = 'ca.pem'");
    let result = list(&client);
    assert_eq!(upstream.connections(), 1, "a refused certificate is not tried again");
    result
}

#[test]
fn a_self_signed_certificate_that_is_listed_is_trusted_for_its_host() {
    for server in [self_signed("Notes", &["127.0.0.1"], 3000), self_signed("127.0.0.1", &[], 3000)] {
        call(&server, &(AUTHORITY.pem() + &server.certificate)).json();
    }
}

#[test]
fn a_certificate_that_is_refused_names_the_cause_and_is_not_worth_a_retry() {
    let other = self_signed("127.0.0.1", &[], 3000).certificate;
    let cases = [
        (self_signed("127.0.0.1", &[], 3000), Some(&other), "self-signed"),
        (AUTHORITY.issue(), Some(&other), "no trusted authority"),
        (self_signed("127.0.0.1", &[], 2001), None, "expired"),
        (self_signed("127.0.0.10", &[], 3000), None, "subjectAltName"),
        (self_signed("127.0.0.1", &["notes.example"], 3000), None, "subjectAltName"),
    ];
    for (server, trusted, cause) in cases {
        let failure = call(&server, trusted.unwrap_or(&server.certificate)).failure("UPSTREAM_UNREACHABLE");
        assert_contains(failure, &[cause, "Nothing was sent", "tls.ca", "will not help"]);
    }
}
