//! The public keys that issuers publish, and the algorithms by which a signature may be checked with them.

use aws_lc_rs::signature::{ECDSA_P521_SHA512_FIXED, UnparsedPublicKey};
use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use jsonwebtoken::jwk::Jwk;
use jsonwebtoken::{AlgorithmFamily, DecodingKey};
use serde_json::Value;

/// The members of a JWK that make up the public key itself.
const KEY_MATERIAL: [&str; 6] = ["kty", "crv", "n", "e", "x", "y"];
/// In SEC 1, this byte comes before the two coordinates of a point.
const UNCOMPRESSED_POINT: u8 = 4;

/// An algorithm whose signatures are accepted. `jsonwebtoken` has all of them but ES512.
#[derive(Clone, Copy, PartialEq)]
pub enum Algorithm {
    Common(jsonwebtoken::Algorithm),
    Es512,
}

/// A key that checks signatures.
pub enum PublicKey {
    Common(DecodingKey),
    P521(UnparsedPublicKey<Vec<u8>>),
}

impl Algorithm {
    /// Returns the algorithm of this name, unless it is an HMAC, whose key would be one that anyone can fetch.
    pub fn named(name: &str) -> Option<Self> {
        let algorithm = match name {
            "ES512" => return Some(Self::Es512),
            // RFC 9864 gives EdDSA on this curve a name of its own.
            "Ed25519" => jsonwebtoken::Algorithm::EdDSA,
            _ => name.parse().ok()?,
        };
        if algorithm.family() == AlgorithmFamily::Hmac { None } else { Some(Self::Common(algorithm)) }
    }
}

impl PublicKey {
    /// Reads the key of a JWK, and nothing beside it, so that no unusual member can spoil it.
    pub fn from_jwk(jwk: &Value) -> Option<Self> {
        if jwk["kty"] == "EC" && jwk["crv"] == "P-521" {
            let mut point = vec![UNCOMPRESSED_POINT];
            for coordinate in ["x", "y"] {
                point.extend(URL_SAFE_NO_PAD.decode(jwk[coordinate].as_str()?).ok()?);
            }
            return Some(Self::P521(UnparsedPublicKey::new(&ECDSA_P521_SHA512_FIXED, point)));
        }
        let material = KEY_MATERIAL.into_iter().filter_map(|name| Some((name, jwk.get(name)?.clone()))).collect();
        let jwk: Jwk = serde_json::from_value(material).ok()?;
        DecodingKey::from_jwk(&jwk).ok().map(Self::Common)
    }

    /// Returns whether `signature`, as a JWT spells it, is this key's for `message`.
    pub fn verifies(&self, algorithm: Algorithm, message: &str, signature: &str) -> bool {
        match (self, algorithm) {
            (Self::Common(key), Algorithm::Common(algorithm)) if key.family() == algorithm.family() => {
                jsonwebtoken::crypto::verify(signature, message.as_bytes(), key, algorithm).unwrap_or(false)
            }
            (Self::P521(key), Algorithm::Es512) => match URL_SAFE_NO_PAD.decode(signature) {
                Ok(signature) => key.verify(message.as_bytes(), &signature).is_ok(),
                Err(_) => false,
            },
            _ => false,
        }
    }
}
