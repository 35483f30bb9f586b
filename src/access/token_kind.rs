//! Tells an access token from the other tokens that its issuer vouches for, such as ID, logout and refresh tokens.

use serde_json::Value;

use super::error::InvalidCredential;

/// The claims in which issuers say what kind of token it is.
const KIND_CLAIMS: [&str; 9] =
    ["typ", "type", "token_type", "tokenType", "token_use", "token_usage", "token_class", "tokenName", "tty"];
/// The names of an access token, as [`kind_of`] shortens them. The last is Okta's.
const ACCESS_NAMES: [&str; 4] = ["at", "access", "bearer", "oktainternalat"];
/// The names that any signed token may have. `JWT` itself is shortened to nothing.
const GENERIC_NAMES: [&str; 3] = ["", "jose", "jws"];
/// The names of tokens that give no access.
const OTHER_NAMES: [&str; 12] = [
    "id",
    "idt",
    "identity",
    "serializedid",
    "logout",
    "secevent",
    "refresh",
    "rt",
    "offline",
    "authorizationcode",
    "registrationaccess",
    "initialaccess",
];
/// The claims with which an ID token refers to what was issued beside it (OpenID Connect Core, FAPI and CIBA).
const ID_TOKEN_CLAIMS: [&str; 4] = ["at_hash", "c_hash", "s_hash", "urn:openid:params:jwt:claim:rt_hash"];

/// What the name of a type says about a token.
#[derive(Clone, Copy, PartialEq)]
enum TokenKind {
    Access,
    Generic,
    Other,
    Unknown,
}

/// Checks that a JWT is an access token that may be used as a bearer token.
///
/// An explicit type in the header exists to keep a token from other uses (RFC 8725), so an unknown one is refused.
pub fn check_jwt(header: &Value, claims: &Value) -> Result<(), InvalidCredential> {
    let kind = match &header["typ"] {
        Value::Null => TokenKind::Generic,
        Value::String(name) => kind_of(name),
        _ => TokenKind::Unknown,
    };
    match kind {
        TokenKind::Access | TokenKind::Generic => check_claims(claims, kind),
        TokenKind::Other | TokenKind::Unknown => Err(InvalidCredential::NotAnAccessToken),
    }
}

/// Checks that an introspection answer describes an access token that may be used as a bearer token.
pub fn check_introspected(answer: &Value) -> Result<(), InvalidCredential> {
    check_claims(answer, TokenKind::Generic)
}

fn check_claims(claims: &Value, kind_in_header: TokenKind) -> Result<(), InvalidCredential> {
    let mut is_called_access_token = kind_in_header == TokenKind::Access;
    for claim in KIND_CLAIMS {
        let Some(name) = claims[claim].as_str() else { continue };
        match kind_of(name) {
            TokenKind::Other => return Err(InvalidCredential::NotAnAccessToken),
            TokenKind::Access => is_called_access_token = true,
            // Issuers also use these claims for other things, such as the kind of user.
            TokenKind::Generic | TokenKind::Unknown => {}
        }
    }
    if ID_TOKEN_CLAIMS.iter().any(|claim| !claims[*claim].is_null()) {
        return Err(InvalidCredential::NotAnAccessToken);
    }
    // A logout token is a security event token (RFC 8417), and each of those has this object.
    if claims["events"].is_object() {
        return Err(InvalidCredential::NotAnAccessToken);
    }
    // Keycloak, authentik and Azure AD B2C copy `nonce` into access tokens, so it marks an ID token only if nothing
    // speaks against that.
    if !claims["nonce"].is_null() && !is_called_access_token && !has_access_claims(claims) {
        return Err(InvalidCredential::NotAnAccessToken);
    }
    if !claims["cnf"].is_null() {
        return Err(InvalidCredential::BoundToKey);
    }
    Ok(())
}

/// Returns whether there are claims that an ID token does not have.
fn has_access_claims(claims: &Value) -> bool {
    let has_scopes = !claims["scope"].is_null() || !claims["scp"].is_null();
    // B2C gives no scope in a token for the client's own API. Its ID tokens have `ver` too, but no `azp`.
    let is_microsoft_access_token = !claims["ver"].is_null() && !claims["azp"].is_null();
    has_scopes || is_microsoft_access_token
}

/// Judges the name of a type in any spelling: `ID`, `idToken`, `application/id_token+jwt` and
/// `urn:ietf:params:oauth:token-type:id_token` are all shortened to `id`.
fn kind_of(name: &str) -> TokenKind {
    let without_parameters = name.split(';').next().unwrap_or_default();
    let mut last_part = without_parameters.rsplit(['/', ':']).next().unwrap_or_default().to_ascii_lowercase();
    last_part.retain(char::is_alphanumeric);
    let short_name = last_part.trim_end_matches("jwt").trim_end_matches("token");
    if ACCESS_NAMES.contains(&short_name) {
        TokenKind::Access
    } else if GENERIC_NAMES.contains(&short_name) {
        TokenKind::Generic
    } else if OTHER_NAMES.contains(&short_name) {
        TokenKind::Other
    } else {
        TokenKind::Unknown
    }
}
