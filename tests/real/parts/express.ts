// An Express app that answers each request with how it was routed and parsed. Its argument is the port.
//
// Under `/plain` it routes a path as it came. Under `/decoded` it is as if behind a proxy that decodes the path,
// merges its slashes and drops its `;` parameters.

import express, { type Request, type RequestHandler } from "express";
import qs from "qs";

const FORM = "application/x-www-form-urlencoded";
const parse = (text: string | null) => qs.parse(text ?? "", { allowDots: true, depth: 20 });

const report =
  (route: string): RequestHandler =>
  (request, response) => {
    const body = request.is(FORM) ? parse(request.body) : request.body;
    response.json({ route, query: request.query, body });
  };

// Express takes the first route that fits, so the specific ones come first.
const api = express.Router();
api.all("/orders/export{.:format}", report("barred"));
api.all("/orders/:id/refund", report("barred"));
api.all("/orders/:id\\:void", report("barred"));
api.all("/files/*path/history", report("barred"));
api.get("/orders/:id", report("get_order"));
api.get("/files/*path", report("get_file"));
api.all("/notes", report("notes"));

function decodePath(request: Request): void {
  const [path, ...query] = request.url.split("?");
  const segments = decodeURIComponent(path).split("/");
  const kept = segments.map((segment) => segment.split(";")[0]).filter((segment) => segment !== "");
  const encoded = kept.map((segment) => encodeURIComponent(segment).replaceAll("%3A", ":"));
  request.url = [`/${encoded.join("/")}`, ...query].join("?");
}

const app = express();
app.set("query parser", parse);
app.use(express.json(), express.text({ type: FORM }));
app.use("/decoded", (request, _, next) => {
  decodePath(request);
  next();
});
app.use(["/plain", "/decoded"], api);
app.use(report("none"));
app.listen(Number(process.argv[2]), "127.0.0.1");
