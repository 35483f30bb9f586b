// An `oidc-provider` with open registration and resource indicators. Its argument is a JSON file of settings.
//
// Two things are the deployer's to write with this library: the consent page, and the token exchange grant.
// It logs one JSON line for each registration, authorization and grant.

import { generateKeyPairSync } from "node:crypto";
import { readFileSync } from "node:fs";
import { createServer } from "node:https";
import type { IncomingMessage, ServerResponse } from "node:http";
import { createLocalJWKSet, jwtVerify } from "jose";
import Provider, { errors, type KoaContextWithOIDC } from "oidc-provider";

const EXCHANGE = "urn:ietf:params:oauth:grant-type:token-exchange";
const settings: { port: number; pem: string; secret: string; scopes: string[]; lifetime: number } = JSON.parse(
  readFileSync(process.argv[2], "utf8"),
);
const issuer = `https://127.0.0.1:${settings.port}`;
const { publicKey, privateKey } = generateKeyPairSync("rsa", { modulusLength: 2048 });
const ownKeys = createLocalJWKSet({ keys: [{ ...publicKey.export({ format: "jwk" }), kid: "only" }] });
const resourceServer = (audience: string) => ({
  audience,
  scope: settings.scopes.join(" "),
  accessTokenFormat: "jwt" as const,
});

const provider = new Provider(issuer, {
  jwks: { keys: [{ ...privateKey.export({ format: "jwk" }), kid: "only" }] },
  clients: [{ client_id: "toolgate", client_secret: settings.secret, grant_types: [EXCHANGE], response_types: [] }],
  scopes: ["openid", "offline_access", ...settings.scopes],
  features: {
    devInteractions: { enabled: false },
    registration: { enabled: true },
    resourceIndicators: { enabled: true, getResourceServerInfo: (_, resource) => resourceServer(resource) },
  },
  issueRefreshToken: () => true,
  ttl: { AccessToken: settings.lifetime },
});

async function exchange({ oidc, response }: KoaContextWithOIDC): Promise<void> {
  const { subject_token, audience } = oidc.params as Record<string, string>;
  const { payload } = await jwtVerify(subject_token, ownKeys, { issuer }).catch(() => {
    throw new errors.InvalidGrant("the subject token is not valid");
  });
  const token = new provider.AccessToken({
    accountId: payload.sub!,
    client: oidc.client!,
    grantId: payload.jti!,
    gty: EXCHANGE,
    resourceServer: new provider.ResourceServer(audience, resourceServer(audience)),
  });
  response.body = { access_token: await token.save(), token_type: "Bearer", expires_in: settings.lifetime };
}
provider.registerGrantType(EXCHANGE, exchange, ["subject_token", "subject_token_type", "audience"]);

// The query says who signs in, and which scope they decline.
async function consent(request: IncomingMessage, response: ServerResponse): Promise<void> {
  const answers = new URL(request.url!, issuer).searchParams;
  const { client_id, scope, resource } = (await provider.interactionDetails(request, response)).params;
  const accountId = answers.get("user")!;
  const grant = new provider.Grant({ accountId, clientId: String(client_id) });
  for (const asked of String(scope).split(" ")) {
    const verdict = asked === answers.get("decline") ? "reject" : "add";
    grant[`${verdict}OIDCScope`](asked);
    grant[`${verdict}ResourceScope`](String(resource), asked);
  }
  await provider.interactionFinished(request, response, { login: { accountId }, consent: { grantId: await grant.save() } });
}

const record = (event: string) => (context: KoaContextWithOIDC) => {
  const { grant_type, scope, resource, code_challenge_method } = context.oidc.params ?? {};
  const { access_token } = event === "grant" ? (context.body as { access_token: string }) : {};
  console.log(JSON.stringify({ event, grant_type, scope, resource, code_challenge_method, access_token }));
};
provider.on("registration_create.success", record("registration"));
provider.on("authorization.success", record("authorization"));
provider.on("grant.success", record("grant"));
provider.on("server_error", (_, error) => console.error(error));

const serve = provider.callback();
createServer({ key: settings.pem, cert: settings.pem }, (request, response) =>
  (request.url!.startsWith("/interaction/") ? consent : serve)(request, response),
).listen(settings.port, "127.0.0.1");
